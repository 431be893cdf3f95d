# Every target sets up its own virtualenv. Python 3.11+, make, git and bash are all that they need.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = $(BIN)/python -m pytest

# Without cached bytecode every start of the command line takes twice as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-old-bash lint engines bench soak interop pins

demo:
	@PYTHON=$(PYTHON) scripts/demo

test: $(VENV)/ready
	$(PYTEST) -n auto --dist loadgroup $(ARGS)

test-old-bash: OLD_BASH = $(or $(HERMES_TEST_ENGINES_DIR),/var/tmp/hermes-terminal-engines)/bash-4.4/bin
test-old-bash: $(VENV)/ready
	@test -x $(OLD_BASH)/bash || { echo 'bash 4.4 is not installed. Run `make engines`.' >&2; exit 1; }
	PATH="$(OLD_BASH):$$PATH" $(PYTEST) -n auto tests/shell tests/files/test_jobs.py $(ARGS)

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	shellcheck .ci/run scripts/demo scripts/engines/install sdk/hermes_sdk/shell/scripts/*

engines:
	scripts/engines/install

bench: $(VENV)/ready
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(VENV)/ready
	HERMES_TEST_SOAK=1 $(PYTEST) -n auto --timeout 3600 \
		tests/shell/test_properties.py tests/sessions/test_sturdiness.py tests/config/test_durability.py

interop: $(VENV)/ready
	$(if $(REQUIREMENT),,$(error Name the agent to install: make interop REQUIREMENT=...))
	$(BIN)/python -m tests.interop.run '$(REQUIREMENT)'

pins: $(VENV)/ready
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--no-header --no-annotate --upgrade pyproject.toml -o constraints.txt

$(VENV)/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints constraints.txt --group dev --editable '.[server,mcp,modal,daytona,vercel]'
	touch $@
