# Short names for the CMake presets. docs/building.md describes each target.

PRESET ?= release
PREFIX ?= /usr/local
CMAKE_ARGS ?=
N ?= 6000
PYTHON_EXTRAS ?=
CTEST_ARGS ?=
PYTEST_ARGS ?=

BUILD := build/$(PRESET)
BIN := $(BUILD)/bin
IMPORTABLE := PYTHONPATH="$(CURDIR)/$(BUILD)/python"

# A shell command's text, so that only the targets that need Python look for one.
FIND_PYTHON = scripts/python-with mpi4py nanobind numpy pytest scipy $(PYTHON_EXTRAS)
ifneq ($(filter %san,$(PRESET)),)
# An interpreter that was built without the sanitizers cannot load a module built with them.
WITH_PYTHON := -DLAPILLI_PYTHON=OFF
PYTEST := true
else
WITH_PYTHON = -DLAPILLI_PYTHON=ON -DPython_EXECUTABLE="$$($(FIND_PYTHON))"
PYTEST := $(IMPORTABLE) "$$($(FIND_PYTHON))" -m pytest -q $(PYTEST_ARGS)
endif

.NOTPARALLEL:
.PHONY: all run test test-gpu sanitize-gpu lint format install wheel clean configure tests

all: configure
	cmake --build --preset $(PRESET)

configure:
	@scripts/install-dependencies
	cmake --preset $(PRESET) -DLAPILLI_TESTS=OFF -DLAPILLI_PYTHON=OFF $(CMAKE_ARGS)

run: all
	$(BIN)/lapilli info
	$(BIN)/lapilli generate covariance $(N) -o $(BUILD)/covariance.npy
	$(BIN)/lapilli cholesky $(BUILD)/covariance.npy -o $(BUILD)/factor.npy

tests:
	@scripts/install-dependencies test
	cmake --preset $(PRESET) -DLAPILLI_TESTS=ON $(WITH_PYTHON) $(CMAKE_ARGS)
	cmake --build --preset $(PRESET)

test: tests
	OPENBLAS_NUM_THREADS=1 ctest --preset $(PRESET) --parallel $$(nproc) $(CTEST_ARGS)
	$(PYTEST)

test-gpu: override PYTHON_EXTRAS += pytest-xdist
test-gpu: tests
	$(IMPORTABLE) scripts/test-gpu $(BIN) "$$($(FIND_PYTHON))" $(PYTEST_ARGS)

sanitize-gpu: tests
	scripts/sanitize-gpu $(BIN)/library_tests

# File by file, clang-tidy also finds the includes that one lacks or repeats.
lint: tests
	@scripts/install-dependencies lint
	cmake --build --preset $(PRESET) --target lapilli_stub
	cmake --preset $(PRESET) -B $(BUILD)/lint -DCMAKE_UNITY_BUILD=OFF $(WITH_PYTHON) $(CMAKE_ARGS)
	scripts/lint $(BUILD)/lint $(BUILD)/python

format:
	@scripts/install-dependencies lint
	scripts/lint --fix-format

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

wheel:
	@scripts/install-dependencies python
	scripts/build-wheel

clean:
	rm -rf build
