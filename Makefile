# Needs only Python and make. Each target sets up what it uses, inside this folder.
PYTHON ?= python$(shell cat .python-version)
# Conda packages come without bytecode, and importing PyTorch from source takes many seconds each time.
DEV := PATH="$(CURDIR)/.env/bin:$$PATH" PYTHONDONTWRITEBYTECODE=

.PHONY: demo test env suite compare benchmark

demo: .venv/.installed demo/vtest.avi  ## track and count the people in OpenCV's sample clip
	.venv/bin/flowfuse track demo/vtest.avi --line road=384,576,384,0 --video --out demo

test: env  ## ruff, mypy and pytest
	$(DEV) ruff check
	$(DEV) ruff format --check
	$(DEV) mypy
	$(DEV) OMP_WAIT_POLICY=passive python -m pytest --numprocesses 2 --dist loadfile

env: .env/.installed  ## PyTorch, Detectron2 and the development tools, in .env

suite: env  ## the accuracy suite: make suite ARGS="DATA --offline --ablations"
	$(DEV) python tools/compare.py $(ARGS)

compare: .peers/.installed  ## the same, beside other trackers: make compare ARGS="DATA"
	.peers/bin/python tools/compare.py --peers $(ARGS)

benchmark: .peers/.installed  ## speed beside other trackers: make benchmark ARGS="SMALL LARGE"
	.peers/bin/python tools/benchmark.py $(ARGS)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

demo/vtest.avi:
	$(PYTHON) tools/fetch_demo_clip.py $@

.env/.installed: environment.yml pyproject.toml
	python3 -m venv .bootstrap
	.bootstrap/bin/python -m pip install --quiet py-rattler pyyaml
	.bootstrap/bin/python tools/create_env.py environment.yml .env
	.env/bin/python -m pip install --quiet --editable ".[dev]"
	touch $@

# The peers are pinned, and BoxMOT needs an older OpenCV, so they get an environment of their own.
.peers/.installed: tools/peers.txt | .env/.installed
	.env/bin/python -m venv --system-site-packages .peers
	.peers/bin/python -m pip install --quiet --requirement tools/peers.txt
	touch $@
