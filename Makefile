PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= $(VENV)/lowest
# Many tests wait on a process or a server, so this is quicker than one worker per core.
WORKERS ?= -n 3 --dist worksteal

# Without bytecode, every process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run check test test-all test-lowest pytest lint bench docs

run: $(VENV)/.app
	$(BIN)/tui-regress

check: lint
	$(BIN)/pytest -q $(WORKERS) -m "not slow and not extended"

test: lint pytest

pytest: $(VENV)/.dev
	$(BIN)/pytest -q $(WORKERS) -m "not extended"

test-all: lint
	$(BIN)/pytest -q $(WORKERS)

test-lowest: $(LOWEST)/.dev
	$(LOWEST)/bin/pytest -q $(WORKERS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ONLY)

docs: $(VENV)/.dev
	$(BIN)/python -m scripts.screenshots
	$(BIN)/python -m scripts.recording
	$(BIN)/python -m scripts.reference
	$(BIN)/python -m scripts.settings

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -e '.[dev]'
	touch $@ $(VENV)/.app

# What users install is at its lowest declared version, and the test tools at their newest.
# Some of those versions have wheels only for the oldest Python that the package supports.
$(LOWEST)/.dev: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct \
		--extra web --output-file $(LOWEST)/versions.txt pyproject.toml
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) -c $(LOWEST)/versions.txt -e '.[dev]'
	touch $@
