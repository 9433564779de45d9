PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# The frameworks of the other extras are tested by `make conformance`, in their own environments.
LOCKED_EXTRAS := autogen benchmark crewai dask judge langgraph local

.PHONY: setup run test acceptance conformance lint docs lock

setup: $(READY)

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 14) else "The benchmark includes CrewAI, which needs Python 3.11 to 3.13. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements-dev.txt -e .
	@touch $@

run: setup
	$(BIN)/python -m sabot.run --wave 2

test: setup
	$(BIN)/pytest -q -n 2 --dist loadfile --ignore tests/acceptance --ignore tests/conformance

acceptance: setup
	$(BIN)/pytest -q -n 2 tests/acceptance

# ONLY="crewai-oldest plug-in" chooses among tests/conformance/environments.toml.
conformance: setup
	$(BIN)/python tests/conformance/run.py $(ONLY)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/framework_names.py

docs: setup
	$(BIN)/python -m docs.generate

lock: setup
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		$(addprefix --extra ,$(LOCKED_EXTRAS)) --group dev pyproject.toml -o requirements-dev.txt
