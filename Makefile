# Needs only Python and Rust. Each command makes its own virtual environment, .venv-<command>.

PYTHON ?= python3
# A folder of NAME.csv.gz tables for `make bench`. Without it, shipped and generated data are used.
DATA ?=

SOURCES := Cargo.toml Cargo.lock pyproject.toml \
	$(shell find rust python -type f ! -name '*.pyc' ! -name '*.so')
BENCHMARKS := $(shell grep -l __main__ benchmarks/*.py)
BENCH := .venv-bench/bin/python
TABLES := $(if $(DATA),--data "$(DATA)")

# What each environment holds beside the wheel: its extras, and a dependency group.
EXTRAS_demo := [plot]
EXTRAS_test := [plot,onnx,dask]
EXTRAS_lint := [plot,onnx,dask]
EXTRAS_bench := [plot,onnx,dask]
GROUP_test := --group test
GROUP_lint := --group lint
GROUP_bench := --group bench

.PHONY: demo test lint bench clean
.SECONDARY:

demo: .venv-demo/installed
	.venv-demo/bin/python examples/spam.py
	.venv-demo/bin/python examples/median_error.py

test: .venv-test/installed
	cargo test --locked --package bagrs-core
	.venv-test/bin/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv-lint/installed
	.venv-lint/bin/ruff check
	.venv-lint/bin/ruff format --check
	.venv-lint/bin/mypy
	cargo fmt --all --check
	cargo fmt --manifest-path rust/fuzz/Cargo.toml --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	cargo clippy --manifest-path rust/fuzz/Cargo.toml --target-dir target --all-targets -- --deny warnings

bench: .venv-bench/installed
	$(BENCH) benchmarks/fit.py --wide --simd avx2 scalar $(TABLES)
	for script in $(BENCHMARKS); do $(BENCH) $$script $(TABLES) || exit; done

clean:
	rm -rf .venv-build .venv-demo .venv-test .venv-lint .venv-bench dist target

# Dependency groups need pip 25.1.
.venv-%/created:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet 'pip>=25.1'
	touch $@

dist/built: $(SOURCES) | .venv-build/created
	rm -f dist/*.whl
	.venv-build/bin/python -m pip wheel --no-deps --wheel-dir dist .
	touch $@

# pip keeps an installed package of the same version, so the old build goes first.
.venv-%/installed: dist/built | .venv-%/created
	$(@D)/bin/python -m pip uninstall --quiet --quiet --yes bagrs
	$(@D)/bin/python -m pip install --quiet "$$(echo dist/*.whl)$(EXTRAS_$*)" $(GROUP_$*)
	touch $@
