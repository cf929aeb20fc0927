PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.14
CONSTRAINTS ?= envs/constraints.txt
CORES ?= all
BIN := .venv/bin
SNAKEMAKE := PATH="$(CURDIR)/$(BIN):$$PATH" snakemake
SMOKE := all benchmarks --configfile config/smoke.yaml

.PHONY: quick paper smoke benchmarks reference slurm conda test test-lowest test-newest lint

quick paper: .venv/workflow.installed
	$(SNAKEMAKE) --cores $(CORES) --configfile config/$@.yaml

smoke: .venv/peers.installed
	$(SNAKEMAKE) --cores $(CORES) $(SMOKE) --max-jobs-per-timespan 100/1s

benchmarks: .venv/peers.installed
	$(SNAKEMAKE) benchmarks --cores $(CORES)

# A copy, and no rule's output: otherwise a fresh clone would have nothing to compute.
reference: paper benchmarks
	rm -rf results/reference
	mkdir results/reference
	cd results/paper && cp -r tables figures *.csv findings.md provenance.yaml ../reference

# Each repeats the smoke run elsewhere, and checks that all but the timings are the same.
slurm: smoke .venv/slurm.installed
	$(SNAKEMAKE) --profile workflow/profiles/slurm $(SMOKE) --config name=smoke-$@ $(FLAGS)
	$(BIN)/python tests/workflow/sameness.py results/smoke results/smoke-$@

conda: smoke
	$(SNAKEMAKE) --sdm conda --cores $(CORES) $(SMOKE) --config name=smoke-$@ $(FLAGS)
	$(BIN)/python tests/workflow/sameness.py results/smoke results/smoke-$@

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Each tests a copy of the project, so that its environment, kernels and results stay its own.
test-lowest: .cache/test-lowest
	grep -oE '[a-z-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $</lowest.txt
	$(MAKE) -C $< test CONSTRAINTS=lowest.txt

test-newest: .cache/test-newest
	$(MAKE) -C $< test CONSTRAINTS= PYTHON=$(NEWEST_PYTHON)

.PHONY: .cache/test-lowest .cache/test-newest
.cache/test-lowest .cache/test-newest:
	mkdir -p $@
	rm -rf $@/*
	git ls-files --cached --others --exclude-standard | tar -cf - -T - | tar -xf - -C $@

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(SNAKEMAKE) --lint

.venv/peers.installed .venv/slurm.installed: .venv/workflow.installed
.venv/dev.installed: .venv/peers.installed

.venv/%.installed: pyproject.toml $(CONSTRAINTS)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PIP_FLAGS) $(CONSTRAINTS:%=--constraint %) --editable '.[$*]'
	touch $@
