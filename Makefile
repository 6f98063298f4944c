PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test lint bench npm

demo: .venv/.demo
	$(BIN)/python scripts/demo.py

quick: .venv/.dev
	$(BIN)/pytest -n auto --dist worksteal -m "not boot and not slow"

test: .venv/.dev
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python scripts/bench.py
	$(BIN)/python scripts/bench_growth.py
	$(BIN)/python scripts/bench_interactive.py
	$(BIN)/python scripts/bench_rescue.py
	$(BIN)/python scripts/bench_doctor.py
	$(BIN)/python scripts/bench_companion.py
	$(BIN)/python scripts/bench_answers.py
	$(BIN)/python scripts/bench_npm.py

# `make npm PLATFORMS=linux-x64` builds for one platform only.
npm:
	$(PYTHON) scripts/build_npm.py $(PLATFORMS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[runtime]'
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/.demo
