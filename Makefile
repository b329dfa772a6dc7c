PYTHON ?= python3
BIN := .venv/bin
TORCH := 2.13.0

.PHONY: install demo test lint bench

install: .venv/.installed

# PyPI's torch for Linux brings several GB of CUDA. Take the CPU build: from pip's own sources if they have it.
.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "torch==$(TORCH)+cpu" 2>/dev/null || \
		$(BIN)/pip install --quiet "torch==$(TORCH)" --index-url https://download.pytorch.org/whl/cpu
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/cell demo

# Two workers take the files in order, so that the slow tests of the bus start early.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench BENCH="learn phonemes --corpus my-corpus"
bench: install
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(BIN)/python -m cell_lab.bench $(BENCH)
