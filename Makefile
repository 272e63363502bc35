# Every target sets up what it needs in a virtual environment here, and leaves the system's Python alone.
PYTHON ?= python3
BIN := .venv/bin
BENCH := .venv-bench/bin

.PHONY: demo test lint docs stress stress-scipy snapshot coverage forecasts check-sizes bench clean

demo: .venv/installed
	@$(BIN)/thetahat fit weibull examples/fans.csv -x hours --event failed --quantile 0.1

test: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

stress: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=tests $(BIN)/python validation/stress.py $(ARGS)

stress-scipy: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python validation/scipy_list.py $(ARGS)

snapshot: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=tests $(BIN)/python validation/snapshot.py $(ARGS)

coverage: .venv/installed-dev
	$(BIN)/python validation/coverage.py $(ARGS)

forecasts: .venv/installed-dev
	$(BIN)/python validation/forecasts.py $(ARGS)

check-sizes: .venv/installed-dev
	$(BIN)/python validation/checks.py $(ARGS)

# pip compiles the peers when it installs them, but not an editable package.
bench: .venv-bench/installed
	$(BENCH)/python -m compileall -q src
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PYTHONPATH=tests $(BENCH)/python benchmarks/run.py $(ARGS)

clean:
	rm -rf .venv .venv-bench site

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q src
	@touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	@touch $@ .venv/installed

# The peers get an environment of their own, so that they never become dependencies.
.venv-bench/installed: pyproject.toml benchmarks/peers.txt
	$(PYTHON) -m venv .venv-bench
	$(BENCH)/pip install --quiet --editable . --requirement benchmarks/peers.txt
	@touch $@
