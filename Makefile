SHELL := bash
WORKSPACE := .venv/workspace
SOURCES := CMakeLists.txt package.xml \
	$(shell find action config launch models msg phier phier_ros srv -type f -not -path '*/__pycache__/*')
IN_ENV := . scripts/env.sh &&
PYTEST := PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest

RECIPE := pyproject.toml setup.py scripts/install.sh $(wildcard scripts/*.txt)

.PHONY: install setup demo test lint lowest gpu
.NOTPARALLEL:

# What the demo, the tutorial and the node need.
install: $(WORKSPACE)/built

# All the extras, and the tools of the tests.
setup: .venv/installed-all install

.venv/installed-all: $(RECIPE)
	scripts/install.sh all
	touch .venv/installed $@

.venv/installed: $(RECIPE)
	scripts/install.sh
	touch $@

$(WORKSPACE)/built: .venv/installed $(SOURCES)
	$(IN_ENV) python -m colcon --log-base $(WORKSPACE)/log --log-level error build --paths . --symlink-install \
		--build-base $(WORKSPACE)/build --install-base $(WORKSPACE)/install \
		--cmake-args -DPython3_EXECUTABLE="$$(command -v python)" -Wno-dev
	touch $@

demo: install
	@$(IN_ENV) python -m examples.demo

lint: setup
	$(IN_ENV) ruff check . && ruff format --check . && mypy && lint-imports --no-cache

test: lint
	$(IN_ENV) OMP_NUM_THREADS=1 $(PYTEST) -p xdist -n 2 --dist loadfile --no-loadscope-reorder

lowest:
	scripts/lowest.sh

gpu: setup
	$(if $(PHOTOGRAPHS),,$(error Name a dataset to time on: make gpu PHOTOGRAPHS=DIR))
	$(IN_ENV) python -c "from phier.runtime.devices import choose_device; choose_device('cuda')"
	$(IN_ENV) $(PYTEST) -m cuda
	$(IN_ENV) python -m benchmarks.speed "$(PHOTOGRAPHS)" --device cuda --skip smolvlm
