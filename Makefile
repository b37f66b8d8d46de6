PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test check bench

demo: .venv/covey.installed
	$(BIN)/covey analyze examples/penguins.csv --known species --exclude year

test: .venv/test.installed
	$(BIN)/python -m pytest -q -n auto

check: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A forced OpenBLAS kernel would slow the peers down.
bench: .venv/bench.installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(GROUPS)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter covey,$*),,[$*])"
	touch $@
