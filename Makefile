# Needs only Python 3.15 or later. Everything else is installed into .venv on first use.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: lab test test-chapters site bench format

# Options for Jupyter go in ARGS: make lab ARGS="--no-browser --port=8890"
lab: $(VENV)/.lab
	"$(BIN)/python" -m amdgpu_ra lab $(ARGS)

PYTEST = PATH="$(abspath $(BIN)):$$PATH" "$(BIN)/python" -m pytest \
	-n auto --maxprocesses 8 --dist loadscope

test: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	$(PYTEST) tests $(ARGS)
	$(MAKE) test-chapters

# LLVM is hidden here. The browser test compares the same outputs with LLVM in sight.
# loadscope keeps the cells of one notebook together and in order.
test-chapters: $(VENV)/.dev
	mkdir -p build/no-llvm
	AMDGPU_RA_LLVM="$(abspath build/no-llvm)" $(PYTEST) notebooks --nbval --nbval-current-env

# Writes build/site/html. ARGS="--run 06 07" runs only those chapters.
site: $(VENV)/.site
	PATH="$(abspath $(BIN)):$$PATH" "$(BIN)/python" -m tools.site $(ARGS)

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
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit( \
		"This needs Python 3.15 or later. Name one: make PYTHON=python3.15")'
	$(PYTHON) -m venv "$(VENV)"

$(VENV)/.lab: pyproject.toml | $(BIN)/pip
	"$(BIN)/python" -m pip install --editable .
	touch "$@"

$(VENV)/.site: pyproject.toml | $(BIN)/pip
	"$(BIN)/python" -m pip install --editable ".[site]"
	touch "$@" "$(VENV)/.lab"

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	"$(BIN)/python" -m pip install --editable ".[dev]"
	touch "$@" "$(VENV)/.lab" "$(VENV)/.site"
