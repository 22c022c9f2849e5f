# The front door. CMake does the building; see docs/development.md.

BUILD ?= build
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

# With NO_SKIPS=1, as in CI, a test that lacks something fails. See tests/support/skips.py.
PYTEST_OPTIONS = -n $$(($(JOBS) + 1)) --dist loadfile $(if $(NO_SKIPS),--no-skips)

# The controller, the portal, the daemon and the store.
SANITIZED_TESTS = tests/cluster tests/portal tests/node tests/runs tests/released

.PHONY: all demo deb portable aarch64 test test-system sanitize bench lint format clean for-developers

all:
	@scripts/install-packages build
	cmake -S . -B $(BUILD)
	cmake --build $(BUILD) -j $(JOBS)

demo: all
	@scripts/install-packages demo
	@scripts/demo $(BUILD)/bin/joulery

deb: all
	@scripts/install-packages package
	cd $(BUILD) && cpack -G DEB

# A tarball and an RPM that bring their libraries, and need only glibc 2.28.
portable:
	@scripts/install-packages build package portable
	packaging/portable-tools $(abspath $(BUILD)-portable/tools)
	cmake -S . -B $(BUILD)-portable --toolchain cmake/portable.cmake \
	      -DJOULERY_BUNDLE=$(abspath $(BUILD)-portable/tools)
	cmake --build $(BUILD)-portable -j $(JOBS)
	cd $(BUILD)-portable && cpack -G 'TGZ;RPM'

aarch64:
	@scripts/install-packages build aarch64
	@scripts/install-packages --libraries-for arm64 build
	cmake -S . -B $(BUILD)-aarch64 --toolchain cmake/aarch64.cmake
	cmake --build $(BUILD)-aarch64 -j $(JOBS)

test: for-developers
	cd $(BUILD) && ctest --output-on-failure -j $(JOBS)
	JOULERY_BUILD=$(abspath $(BUILD)) pytest-3 $(PYTEST_OPTIONS) tests

# As root. The package under a real kernel, systemd and Slurm, in QEMU; see docs/system.md.
test-system: for-developers
	@scripts/install-packages package system
	tests/system/make-base $(BUILD)/system
	cd $(BUILD) && cpack -G DEB -B system/package -D CPACK_DEBIAN_FILE_NAME=joulery.deb
	tests/system/make-share $(BUILD)/system
	JOULERY_BUILD=$(abspath $(BUILD)) pytest-3 tests/system

sanitize:
	@scripts/install-packages build test lab
	cmake -S . -B $(BUILD)-sanitize -DJOULERY_TESTS=ON -DJOULERY_SANITIZE=ON
	cmake --build $(BUILD)-sanitize -j $(JOBS)
	scripts/sanitize $(BUILD)-sanitize $(PYTEST_OPTIONS) $(SANITIZED_TESTS)

bench: for-developers
	@scripts/install-packages bench
	JOULERY_BUILD=$(abspath $(BUILD)) bench/all $(ONLY)

lint: for-developers
	@scripts/install-packages lint
	scripts/lint $(BUILD)

format:
	scripts/lint --fix

clean:
	rm -rf $(BUILD) $(addprefix $(BUILD)-,sanitize portable aarch64)

for-developers:
	@scripts/install-packages build test lab
	cmake -S . -B $(BUILD) -DJOULERY_TESTS=ON -DJOULERY_WERROR=ON
	cmake --build $(BUILD) -j $(JOBS)
