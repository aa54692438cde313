# Needs only Python 3.11 or later. Everything else is installed into .venv on first use.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: lab test bench format

# Options for Jupyter go in ARGS: make lab ARGS="--no-browser --port=8890"
lab: $(VENV)/.lab
	"$(BIN)/python" -m amdgpu_ra lab $(ARGS)

# loadscope keeps the cells of one notebook together and in order.
test: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	PATH="$(abspath $(BIN)):$$PATH" "$(BIN)/python" -m pytest tests notebooks \
		--nbval --nbval-current-env -n auto --maxprocesses 8 --dist loadscope $(ARGS)

# Needs llc 22 and Chromium. ARGS may name your own MIR files.
bench: $(VENV)/.dev
	"$(BIN)/python" -m benchmarks.speed $(ARGS)
	"$(BIN)/python" -m benchmarks.speed --vgprs 24 --sgprs 40 $(ARGS)
	"$(BIN)/python" -m benchmarks.scaling
	"$(BIN)/python" -m benchmarks.stepper

format: $(VENV)/.dev
	"$(BIN)/ruff" check --fix-only .
	"$(BIN)/ruff" format .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit( \
		"This needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv "$(VENV)"

$(VENV)/.lab: pyproject.toml | $(BIN)/pip
	"$(BIN)/python" -m pip install --editable .
	touch "$@"

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	"$(BIN)/python" -m pip install --editable ".[dev]"
	touch "$@" "$(VENV)/.lab"
