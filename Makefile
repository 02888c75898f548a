PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lowest lint docs pictures bench

demo: $(VENV)/.base
	$(BIN)/funcclust demo

# The workers already fill the cores, so more BLAS or OpenMP threads would only spin.
test: $(VENV)/.test
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal $(OPTIONS)

# The demo on the lowest version of each dependency that pyproject.toml allows.
lowest: .venv-lowest/.ready
	.venv-lowest/bin/funcclust demo --out .venv-lowest/demo

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	$(BIN)/mkdocs build --strict

pictures: $(VENV)/.test
	$(BIN)/python -m benchmarks.pictures

# The peers pin libraries of their own, so they get their own environment.
bench: .venv-peers/.ready
	.venv-peers/bin/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.dev: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

.venv-lowest/.ready: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest/bin/python --resolution lowest-direct \
		--editable '.[dask,zarr]'
	touch $@

# BICO asks for an old NumPy, but runs on a new one.
.venv-peers/.ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --editable '.[dask]' --requirement benchmarks/requirements.txt
	.venv-peers/bin/python -m pip install --quiet --no-deps bico
	touch $@
