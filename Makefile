PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run setup test lint check clean

run: $(READY)
	@$(BIN)/wterm

setup: $(READY)

# Bytecode is compiled here because imports take three times as long without it.
$(READY): pyproject.toml
	@if command -v uv >/dev/null; then \
		uv venv --quiet --allow-existing --python '$(PYTHON)' .venv && \
		uv pip install --python $(BIN)/python --compile-bytecode --editable '.[dev]'; \
	else \
		$(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet --editable '.[dev]'; \
	fi
	@$(BIN)/python -m compileall -q app agent index wterm_launcher.py
	@touch $@

test: $(READY)
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

clean:
	rm -rf .venv .*_cache .hypothesis dist
