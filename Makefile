PYTHON ?= python3
SUITE ?= quick
BIN := .venv/bin
REQUIREMENTS := containers/requirements.txt requirements-dev.txt

.PHONY: run install test test-slow test-gpu lint dashboard bench

run: install
	@$(BIN)/noisebench run $(SUITE)

install: .venv/installed

.venv/installed: pyproject.toml $(REQUIREMENTS)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install $(addprefix --constraint ,$(REQUIREMENTS)) --editable '.[dev,slurm]' \
		$(addprefix --extra-index-url ,$(NOISEBENCH_TORCH_INDEX))
	touch $@

test: install
	$(BIN)/pytest -n auto --maxprocesses 8 --dist loadgroup

test-slow: install
	$(BIN)/pytest -m slow

test-gpu: install
	$(BIN)/pytest -n auto --maxprocesses 4 -m gpu

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakemake --lint

dashboard: install
	@$(BIN)/noisebench dashboard

bench: install
	@$(BIN)/python -m benchmarks
