# The oldest Python that pyproject.toml allows, on which test_install.py tries the lowest versions of the dependencies.
channels:
  - conda-forge
dependencies:
  - python 3.10.*
