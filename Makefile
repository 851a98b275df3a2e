# Each target installs the Debian or Ubuntu packages that it lacks, then calls CMake.
#
#   make build   build/bin/vergence          make test    the tests
#   make demo    stereo on a sample pair     make bench   the benchmarks
#   make wheel   the Python wheel, in dist/  make lint    formatting and static checks

CMAKE_FLAGS ?=
BENCH_FLAGS ?=
JOBS ?= $(shell nproc)
VENV_PYTHON = $(CURDIR)/build/venv/bin/python
PYTHON ?= $(VENV_PYTHON)

CONFIGURE = cmake --preset default $(CMAKE_FLAGS)
COMPILE = cmake --build build --parallel $(JOBS)
# CMake would keep the headers of another Python that it found before.
WITH_PYTHON = -U'*Python_*' -U'NB_*' -DVERGENCE_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON)
RUN_PYTHON = PYTHONPATH=$(CURDIR)/build/python $(PYTHON)

.PHONY: build demo test bench wheel lint python-packages
.NOTPARALLEL:

build:
	@tools/install-packages build
	$(CONFIGURE)
	$(COMPILE) --target bin/vergence

demo: build
	@tools/install-packages demo
	tools/demo

test: python-packages
	@tools/install-packages build test
	$(CONFIGURE) $(WITH_PYTHON) -DVERGENCE_TESTS=ON
	$(COMPILE)
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
	$(RUN_PYTHON) -m pytest --quiet

bench: python-packages
	@tools/install-packages build bench
	$(CONFIGURE) $(WITH_PYTHON) -DVERGENCE_BENCHMARKS=ON
	$(COMPILE)
	for program in build/bin/*_bench; do $$program $(BENCH_FLAGS) || exit; done
	$(RUN_PYTHON) bench/python/overhead.py build/bin/libcpp_calls.so
	$(RUN_PYTHON) bench/python/latency.py
	$(RUN_PYTHON) bench/python/imgproc.py
	$(RUN_PYTHON) bench/python/features.py

wheel:
	JOBS=$(JOBS) tools/wheel $(CMAKE_FLAGS)

lint: python-packages
	@tools/install-packages build test bench lint
	$(CONFIGURE) -B build-lint $(WITH_PYTHON) -DVERGENCE_TESTS=ON -DVERGENCE_BENCHMARKS=ON
	JOBS=$(JOBS) PYTHON=$(PYTHON) tools/lint

python-packages: $(filter $(VENV_PYTHON),$(PYTHON))
	$(PYTHON) -m pip install --quiet --group dev

$(VENV_PYTHON):
	@tools/install-packages python
	python3 -m venv --upgrade-deps build/venv
