# Every target first installs what it needs into .venv, at the versions in constraints.txt.
PYTHON ?= python3
PROFILE ?= quick
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# The path reaches the shell as data, whatever spaces, quotes or dollar signs it holds.
override VIDEO := $(value VIDEO)
export VIDEO
BIOME := npx --yes @biomejs/biome@2.6.12
SAMPLE := $(BIN)/python -c 'import vidmixlib as vm; print(vm.samples.home_video_file())'

.PHONY: help demo lab reproduce notebooks book test lint types pytest pins
.NOTPARALLEL:

help:  ## list these targets
	@sed -n 's/^\([a-z]*\):.*## /make \1: /p' Makefile

demo: .venv/has-library  ## summarise the built-in sample, or VIDEO=path, into out/demo
	$(BIN)/vidmix summarize --out out/demo -- "$${VIDEO:-$$($(SAMPLE))}"

lab: .venv/has-notebooks  ## open the first notebook
	$(BIN)/jupyter-lab --allow-root --notebook-dir . notebooks/00_start_here.ipynb

reproduce: .venv/has-notebooks  ## run every notebook into papermill_runs/, with PROFILE=quick or full
	$(BIN)/vidmix reproduce --profile "$(PROFILE)"

notebooks: .venv/has-notebooks  ## rerun the notebooks in place, and store their outputs as they ship
	$(BIN)/python -m vidmixlib.course.refresh notebooks/*.ipynb

book: .venv/has-notebooks  ## the notebooks and the manual as a site, in out/book
	$(BIN)/python -m vidmixlib.course.book out/book

test: lint types pytest  ## run all three checks below

lint: .venv/has-test  ## ruff on the Python and notebooks; Biome, which needs Node.js, on the JavaScript
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIOME) lint --error-on-warnings

types: .venv/has-test  ## mypy, on the library
	$(BIN)/mypy

# A notebook's cells share a kernel, so each file stays with one worker.
pytest: .venv/has-test  ## the tests, and every notebook against its stored output
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest notebooks tests \
		--numprocesses auto --maxprocesses 4 --dist loadfile \
		--nbval --nbval-current-env --nbval-sanitize-with notebooks/sanitize.cfg

pins: .venv/has-library  ## update constraints.txt after a change to pyproject.toml
	$(INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make pins" --output-file constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: name it with PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/has-library: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/has-notebooks .venv/has-test: .venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[$*]"
	@touch $@ .venv/has-library .venv/has-notebooks
