# The front door. CMake does the building; see docs/development.md.

BUILD ?= build
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

.PHONY: all demo test sanitize bench lint format clean for-developers

all:
	@scripts/install-packages build
	cmake -S . -B $(BUILD)
	cmake --build $(BUILD) -j $(JOBS)

demo: all
	@scripts/install-packages demo
	@scripts/demo $(BUILD)/bin/joulery

test: for-developers
	cd $(BUILD) && ctest --output-on-failure -j $(JOBS)
	JOULERY_BUILD=$(abspath $(BUILD)) pytest-3 tests/cli

sanitize:
	@scripts/install-packages build test
	cmake -S . -B $(BUILD)-sanitize -DJOULERY_TESTS=ON -DJOULERY_SANITIZE=ON -DJOULERY_PAGES=OFF
	cmake --build $(BUILD)-sanitize -j $(JOBS) --target unit-tests
	cd $(BUILD)-sanitize && ctest --output-on-failure -j $(JOBS)

bench: for-developers
	@scripts/install-packages bench
	JOULERY_BUILD=$(abspath $(BUILD)) bench/all $(ONLY)

lint: for-developers
	@scripts/install-packages lint
	scripts/lint $(BUILD)

format:
	scripts/lint --fix

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize

for-developers:
	@scripts/install-packages build test lab
	cmake -S . -B $(BUILD) -DJOULERY_TESTS=ON -DJOULERY_WERROR=ON
	cmake --build $(BUILD) -j $(JOBS)
