PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# A strict editable install links each file, so that edits show at once and mypy sees one package.
INSTALL := $(BIN)/pip install --quiet --config-settings editable_mode=strict --editable
SOURCES := pyproject.toml setup.py $(wildcard fast/*.pxi) \
	$(shell find src/twoway reference fast data -name '*.py')

.PHONY: demo test notebooks

demo: $(VENV)/installed
	$(BIN)/twoway demo

test: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p twoway
	$(BIN)/pytest -n 2 --dist loadscope $(PYTEST_FLAGS)

notebooks: $(VENV)/installed-notebooks
	$(BIN)/jupyter lab notebooks

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(SOURCES) | $(BIN)/pip
	$(INSTALL) .
	touch $@

$(VENV)/installed-%: $(SOURCES) | $(BIN)/pip
	$(INSTALL) ".[$*]"
	touch $@ $(VENV)/installed
