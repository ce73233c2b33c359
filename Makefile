PYTHON ?= python3
DATA ?= data
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-package bench kill-test

demo: .venv/installed
	$(BIN)/lab train model=char2vec
	$(BIN)/lab similar char2vec a --top 4
	$(BIN)/lab train model=emoji2vec
	$(BIN)/lab search emoji2vec "I could fall asleep right now" --top 4
	$(BIN)/lab train model=script_lstm
	$(BIN)/lab generate script_lstm "MARGIT:" --length 60
	$(BIN)/lab train -m model.encoding_dim=1,2,4,8

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal -m "not package"

# Installs the wheel, and the git checkout, each into a new environment.
test-package: .venv/installed-dev
	$(BIN)/pytest -m package

# make bench DATA=folder ARGS="--quick letters verbs"
bench: .venv/installed-dev
	$(BIN)/python -m benchmarks --data "$(DATA)" $(ARGS)

kill-test: .venv/installed
	$(BIN)/python -m benchmarks.kill_and_resume $(ARGS)

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]"
	touch $@ .venv/installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv
