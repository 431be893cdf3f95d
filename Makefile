# Every target sets up its own virtualenv. Python 3.11+, make, git and bash are all that they need.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = $(BIN)/python -m pytest
ENGINES = $(or $(HERMES_TEST_ENGINES_DIR),/var/tmp/hermes-terminal-engines)
FRAMEWORKS = inspect-ai deepagents openai-agents harbor
TEST_FRAMEWORKS = $(FRAMEWORKS:%=test-%)
EXTRAS = server mcp modal daytona vercel

# Without cached bytecode every start of the command line takes twice as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-all test-old-bash test-newest test-lowest test-frameworks $(TEST_FRAMEWORKS)
.PHONY: lint engines virtualenvs bench soak interop pins

demo:
	@PYTHON=$(PYTHON) scripts/demo

test: $(VENV)/ready
	$(PYTEST) -n auto --dist loadgroup -m 'not slow' $(ARGS)

test-slow: $(VENV)/ready
	$(PYTEST) -n auto --dist loadgroup -m slow $(ARGS)

test-all: $(VENV)/ready
	$(PYTEST) -n auto --dist loadgroup $(ARGS)

# The kinds of sandbox that are left out have no bash.
test-old-bash: OLD_BASH = $(ENGINES)/bash-4.4/bin
test-old-bash: $(VENV)/ready
	@test -x $(OLD_BASH)/bash || { echo 'bash 4.4 is not installed. Run `make engines`.' >&2; exit 1; }
	PATH="$(OLD_BASH):$$PATH" $(PYTEST) -n auto tests/shell tests/files/test_jobs.py \
		-k 'not (stream_dash or calls_dash or busybox)' $(ARGS)

test-newest: NEWEST = $(ENGINES)/python-newest/bin/python3
test-newest: CORE = approval compat config diagnostics files plugins release sessions shell \
	project/test_main_commands.py doors/test_every_door.py
test-newest:
	@$(NEWEST) --version || { echo 'The newest Python is not installed. Run `make engines`.' >&2; exit 1; }
	$(MAKE) .venv-newest/ready PYTHON=$(NEWEST) VENV=.venv-newest
	.venv-newest/bin/python -m pytest -n auto --dist loadgroup -m 'not slow and not engine' \
		$(CORE:%=tests/%) $(ARGS)

test-lowest: .venv-lowest/floors
	HERMES_TEST_LOWEST=1 HERMES_TEST_COLD=1 .venv-lowest/bin/python -m pytest -n auto \
		tests/project/test_main_commands.py \
		tests/approval/test_classifier.py tests/config/test_variables.py tests/release/test_plugins.py \
		$(patsubst %,tests/doors/test_%.py,gateway_guard gateway_sessions gateway_settings mcp setup shell) $(ARGS)

test-frameworks: engines $(VENV)/ready
	$(MAKE) --jobs 2 --output-sync --keep-going $(TEST_FRAMEWORKS)

# Each framework has a virtualenv of its own, since their requirements may conflict.
$(TEST_FRAMEWORKS): test-%: .venv-%/installed
	.venv-$*/bin/mypy --cache-dir .venv-$*/mypy-cache --python-executable .venv-$*/bin/python \
		$(wildcard $(addprefix hermes_core/adapters/$(subst -,_,$*),.py /*.py))
	.venv-$*/bin/python -m pytest -o asyncio_mode=auto -o asyncio_default_fixture_loop_scope=function \
		tests/frameworks/test_$(subst -,_,$*)*.py $(ARGS)

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	shellcheck .ci/run scripts/demo scripts/engines/install sdk/hermes_sdk/shell/scripts/*sh

engines:
	scripts/engines/install

virtualenvs: $(VENV)/ready .venv-lowest/floors $(FRAMEWORKS:%=.venv-%/installed)

bench: $(VENV)/ready
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(VENV)/ready
	HERMES_TEST_SOAK=1 $(PYTEST) -n auto --dist worksteal --timeout 3600 \
		tests/sessions/test_sturdiness.py tests/sessions/test_mixed_use.py tests/config/test_durability.py \
		tests/shell/test_properties.py tests/shell/test_effects.py $(ARGS)

interop: $(VENV)/ready
	$(if $(REQUIREMENT),,$(error Name the agent to install: make interop REQUIREMENT=...))
	$(BIN)/python -m tests.interop.run '$(REQUIREMENT)'

pins: $(VENV)/ready
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 $(EXTRAS:%=--extra %) --group dev \
		--no-header --no-annotate --upgrade pyproject.toml -o constraints.txt
	$(MAKE) $(FRAMEWORKS:%=pins-%)

pins-%: $(VENV)/ready
	$(BIN)/uv pip compile --quiet --python-version $(if $(filter harbor,$*),3.13,3.11) --extra $* \
		--group frameworks $(if $(filter deepagents,$*),--group deepagents) \
		--no-header --no-annotate --upgrade pyproject.toml -o tests/frameworks/pins/$*.txt

$(VENV)/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints constraints.txt --group dev --editable '.[server,mcp,modal,daytona,vercel]'
	touch $@

.venv-%/installed: FRAMEWORK_PYTHON = $(BIN)/python
.venv-harbor/installed: FRAMEWORK_PYTHON = .venv-python-3.13/bin/python
.venv-harbor/installed: .venv-python-3.13/bin/python
.venv-%/installed: tests/frameworks/pins/%.txt $(VENV)/ready
	$(BIN)/uv venv --quiet --clear --python $(FRAMEWORK_PYTHON) $(@D)
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --quiet --python $(@D)/bin/python --compile-bytecode \
		--requirements tests/frameworks/pins/$*.txt --editable '.[$*]'
	touch $@

.venv-python-3.13/bin/python:
	micromamba create -q -y -r .cache/mamba -p $(CURDIR)/.venv-python-3.13 \
		--override-channels -c conda-forge python=3.13

# The test tools come second, so that they raise no floor.
.venv-lowest/floors: $(VENV)/ready
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --quiet --python $(@D)/bin/python --compile-bytecode \
		--resolution lowest-direct --editable '.[server,mcp]'
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --quiet --python $(@D)/bin/python --compile-bytecode \
		$$(grep -E '^(httpx|pytest-timeout|pytest-xdist)==' constraints.txt)
	touch $@
