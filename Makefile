PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
JAX_VENV ?= benchmarks/.venv

.PHONY: run test lint benchmark jax-peers clean

run: $(INSTALLED)
	$(BIN)/zoo run zoo.yaml

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(INSTALLED)
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/agents.py

jax-peers: $(JAX_VENV)/installed

clean:
	rm -rf .venv

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

$(JAX_VENV)/installed: benchmarks/jax-requirements.txt
	$(PYTHON) -m venv $(JAX_VENV)
	$(JAX_VENV)/bin/pip install --quiet --requirement $<
	touch $@
