PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.14
CONSTRAINTS ?= envs/constraints.txt
CORES ?= all
TARGETS ?= all benchmarks
BIN := .venv/bin
SNAKEMAKE := PATH="$(CURDIR)/$(BIN):$$PATH" snakemake
SMOKE := all benchmarks --configfile config/smoke.yaml
# Snakemake waits for one period of this rate before it exits.
PROMPT_EXIT := --max-jobs-per-timespan 100/1s

# Hundreds of processes import the same few modules. They cache those, and pip compiles none.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: quick paper smoke benchmarks reference slurm conda test test-lowest test-newest lint docs pages pictures

paper: .venv/workflow.installed
	$(SNAKEMAKE) --cores $(CORES) --configfile config/paper.yaml

quick: .venv/workflow.installed
	$(SNAKEMAKE) --cores $(CORES) --configfile config/quick.yaml $(PROMPT_EXIT)

smoke: .venv/peers.installed
	$(SNAKEMAKE) --cores $(CORES) $(SMOKE) $(PROMPT_EXIT)

benchmarks: .venv/peers.installed
	$(SNAKEMAKE) benchmarks --cores $(CORES)

# Renews these targets in results/reference/, and leaves the others as they are.
reference: .venv/peers.installed
	$(SNAKEMAKE) $(TARGETS:%=publish_%) --cores $(CORES) $(FLAGS)
	$(MAKE) pages

# Fills docs/results.md and the README's table from results/reference/, by docs/templates/.
pages: .venv/docs.installed
	$(BIN)/python -m twoslice_experiments.quoting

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

docs: .venv/docs.installed
	rm -rf build/site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site
	cp build/site/README.html build/site/index.html

# Draws the manual's pictures again, by running its examples.
pictures: .venv/dev.installed
	$(BIN)/pytest tests/test_docs.py -k examples_run --update-pictures

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(SNAKEMAKE) --lint

.venv/peers.installed .venv/slurm.installed: .venv/workflow.installed
.venv/dev.installed: .venv/peers.installed .venv/docs.installed

.venv/%.installed: pyproject.toml $(CONSTRAINTS)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile $(CONSTRAINTS:%=--constraint %) --editable '.[$*]'
	touch $@
