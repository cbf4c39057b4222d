PYTHON_VERSION := $(strip $(shell cat .python-version))
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
COMPILE := uv pip compile --quiet --upgrade --universal --python-version $(PYTHON_VERSION) --no-header --no-annotate pyproject.toml

.PHONY: run test test-full lint bench bench-peers lock FORCE

run: .venv/.run .venv/.fast
	$(BIN)/panguan serve

test: .venv/.test
	$(BIN)/pytest -q -n auto

# The tests that need a browser, PostgreSQL, Redis, a live model, LiteLLM or public data. .ci/run sets those up.
test-full: .venv/.ci
	$(BIN)/pytest -q -m full -rs

lint: .venv/.ci
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.test .venv/.fast
	$(BIN)/python -m benchmarks

# Needs uv. Each peer gets an environment of its own under .venv-peers/, which takes some minutes and over 1 GB.
bench-peers: .venv/.test .venv/.fast
	$(BIN)/python -m benchmarks.peers

# Needs uv. Pins the latest release of every platform's packages, with no index address in the files.
lock:
	$(COMPILE) -o requirements.txt
	$(COMPILE) --extra ci -c requirements.txt -o requirements-dev.txt

# The script always runs. The file changes only when it creates the environment, which makes every install below stale.
.venv/pyvenv.cfg: FORCE
	@sh scripts/ensure_venv.sh

.venv/.run: pyproject.toml requirements.txt .venv/pyvenv.cfg
	$(INSTALL) -c requirements.txt -e .
	@touch $@

.venv/.fast: requirements-dev.txt .venv/pyvenv.cfg | .venv/.run
	@$(INSTALL) -c requirements-dev.txt 'gunicorn[fast]' >$@ 2>&1 \
		|| echo "The faster HTTP parser needs a C compiler and was not built (see $@). Panguan works without it."

.venv/.test .venv/.ci: .venv/.%: pyproject.toml requirements-dev.txt .venv/pyvenv.cfg
	$(INSTALL) -c requirements-dev.txt -e '.[$*]'
	@touch $@
