PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# A strict editable install links each file, so that edits show at once and mypy sees one package.
# It is made again when the kernels or the list of files change, or if no kernel was compiled.
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
INSTALL := $(PIP) --config-settings editable_mode=strict --editable
FILES := $(shell find src/twoway reference fast data -name '*.py' -o -name '*.csv' | sort | cksum)
SOURCES := pyproject.toml setup.py $(wildcard fast/*.pxi) $(VENV)/files-$(firstword $(FILES)) \
	$(if $(wildcard fast/builds/*.so),,no-kernels)

.PHONY: demo test notebooks sanitise no-kernels bench

demo: $(VENV)/installed
	$(BIN)/twoway demo

test: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p twoway
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadscope $(PYTEST_FLAGS)

notebooks: $(VENV)/installed-notebooks
	$(BIN)/jupyter lab notebooks

# The kernels' tests with bounds checks, AddressSanitizer and UBSan. It needs GCC on Linux.
sanitise: $(VENV)/installed-test
	TWOWAY_SANITISE=1 CC=gcc $(PIP) --no-deps --upgrade --target build/sanitised/site .
	PYTHONPATH=build/sanitised/site ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		$(BIN)/pytest --capture=sys tests/backends tests/mixture/test_twins.py tests/factors/test_twins.py

# The peers get an environment of their own. BENCH names some of benchmarks/*.py; all take an hour.
bench:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --requirement benchmarks/requirements.txt .
	.venv-bench/bin/python benchmarks/report.py $(BENCH)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/files-%: | $(BIN)/pip
	rm -f $(VENV)/files-*
	touch $@

$(VENV)/installed: $(SOURCES)
	$(INSTALL) .
	touch $@

$(VENV)/installed-%: $(SOURCES)
	$(INSTALL) ".[$*]"
	touch $@ $(VENV)/installed
