# The development environment: `make` installs it into .env, and `conda env create` reads it too.
name: flowfuse
channels:
  - conda-forge
dependencies:
  - python 3.13.*  # the newest that Detectron2 is built for
  - detectron2 0.6.* cpu*
  - pytorch >=2.6 cpu*
  - torchvision * cpu*
  - setuptools <81  # Detectron2 0.6 imports pkg_resources
  # With these the tests compile the CUDA kernels and run them on the host. Linux only: elsewhere, delete them.
  - cuda-nvcc-impl 12.9.*  # the CUDA of Detectron2's GPU builds
  - cuda-nvrtc
  - gxx 14.*
  - pip
  - pip:
      - -e .[dev]
