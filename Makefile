# Each target installs the Debian or Ubuntu packages that it lacks, then calls CMake.
#
#   make build   build/bin/vergence          make test    the tests
#   make demo    stereo on a sample pair     make bench   the benchmarks
#   make lint    formatting and static checks

CMAKE_FLAGS ?=
BENCH_FLAGS ?=
JOBS ?= $(shell nproc)

CONFIGURE = cmake --preset default $(CMAKE_FLAGS)
COMPILE = cmake --build build --parallel $(JOBS)

.PHONY: build demo test bench lint
.NOTPARALLEL:

build:
	@tools/install-packages build
	$(CONFIGURE)
	$(COMPILE) --target bin/vergence

demo: build
	@tools/install-packages demo
	tools/demo

test:
	@tools/install-packages build test
	$(CONFIGURE) -DVERGENCE_TESTS=ON
	$(COMPILE)
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error

bench:
	@tools/install-packages build bench
	$(CONFIGURE) -DVERGENCE_BENCHMARKS=ON
	$(COMPILE)
	for program in build/bin/*_bench; do $$program $(BENCH_FLAGS) || exit; done

lint:
	@tools/install-packages build test bench lint
	$(CONFIGURE) -DVERGENCE_TESTS=ON -DVERGENCE_BENCHMARKS=ON
	JOBS=$(JOBS) tools/lint
