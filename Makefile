PYTHON ?= python3
CORES ?= all
VENV := .venv
UV_VENV := .uv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH):$(CURDIR)/$(UV_VENV)/bin
PYTHON_VERSION := $(shell cat .python-version)

.PHONY: demo install test lint test-quick test-slow test-slurm benchmarks docs demo-data jet-taggers pins uv

demo: install
	kitchensink --cores $(CORES) $(TARGET)

install: $(VENV)/installed

# A uv on the PATH is used as it is. Otherwise any Python installs one. That Python starts outside
# this directory, where pyenv would insist on the version in .python-version.
uv:
	@command -v uv >/dev/null || (directory="$$PWD/$(UV_VENV)" && cd / \
		&& $(PYTHON) -m venv --clear "$$directory" \
		&& "$$directory/bin/python" -m pip install --quiet uv) \
		|| { echo "Install uv (https://docs.astral.sh/uv), which $(PYTHON) could not do, and run make again." >&2; exit 1; }

$(VENV)/created: .python-version | uv
	@uv venv --quiet --clear $(VENV) \
		|| { echo "Install Python $(PYTHON_VERSION), which uv could neither find nor download, and run make again." >&2; exit 1; }
	touch $@

# Runs uv pip install with the arguments $(1). If that fails and the compiler $(2) does not run, it
# names the compiler as the cause. Snakemake starts three times faster with bytecode.
define install_packages
	@uv pip install --python $(VENV) --compile-bytecode $(1) || { $(2) --version >/dev/null 2>&1 \
		|| echo "Install $(3), and run make again." >&2; exit 1; }
endef

$(VENV)/installed: $(VENV)/created pyproject.toml envs/requirements.txt
	$(call install_packages,-r envs/requirements.txt -e .,$${CC:-cc},a C compiler such as gcc for Snakemake's dependency immutables)
	$(VENV)/bin/python -m compileall -q src
	touch $@

$(VENV)/installed-dev: $(VENV)/installed envs/requirements-dev.txt
	$(call install_packages,-r envs/requirements-dev.txt -c envs/requirements.txt,$${CXX:-c++},a C++ compiler such as g++ for the tests' dependency energyflow)
	touch $@

test: lint test-quick

# BLAS threads that wait for a core held by the other worker make energyflow many times slower.
test-quick: $(VENV)/installed-dev
	OPENBLAS_NUM_THREADS=1 pytest --numprocesses 2 --dist loadgroup

lint: $(VENV)/installed-dev
	ruff check
	ruff format --check
	mypy
	lint-imports --no-cache
	snakefmt --check Snakefile rules
	snakemake --lint

test-slow: $(VENV)/installed-dev
	pytest -m slow

test-slurm: $(VENV)/installed-dev
	bash tests/slurm/cluster.sh pytest -m slurm

benchmarks: $(VENV)/installed-dev
	python -m $(if $(BASELINE),benchmarks.baseline "$(BASELINE)",benchmarks) $(STAGES)

docs: $(VENV)/installed-dev
	python docs/generate_api.py
	python scripts/config_reference.py

demo-data: install
	snakemake slim --cores $(CORES) --configfile config/demo_data.yaml
	cp -r results/demo_data/slim/. resources/demo

jet-taggers: install
	snakemake jet_taggers --cores $(CORES) --configfile config/jet_taggers.yaml
	cp results/jet_taggers/jet_taggers.npz src/kitchensink/search/taggers/weights.npz

PIN := uv pip compile pyproject.toml --quiet --universal --no-header --no-annotate
pins: uv
	$(PIN) --upgrade -o envs/requirements.txt
	$(PIN) --extra dev -c envs/requirements.txt | grep -vxFf envs/requirements.txt >envs/requirements-dev.txt
