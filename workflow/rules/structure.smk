# Paper 1: learning the structure.

STRUCTURE = SETTINGS.structure
NETWORKS = STRUCTURE.all_networks
ROWS = STRUCTURE.sequences * STRUCTURE.steps
INSTANCE_MB = 800 + STRUCTURE.variables * (STRUCTURE.variables * 600 + ROWS * 80) // 10**6
STRUCTURE_THREADS = min(STRUCTURE.threads, MOST_THREADS)
STRUCTURE_CORES = CORES if STRUCTURE_THREADS > 1 else 1
SAMPLE = {"variables", "sequences", "steps"}
LEVELS = {"alpha", "fusion_alpha", "alpha_with_time"}


rule learn_structure:
    """Run PC-Stable, PEF and their variants on one instance, within two budgets of tests."""
    input:
        compiled=f"{OUT}/trials/structure.compiled",
        network=network_file,
    output:
        f"{OUT}/trials/structure/network={{network}}/seed={{seed}}/max_tests={{paper}}_{{others}}.csv",
    log:
        f"{OUT}/logs/learn_structure/{{network}}_{{seed}}_{{paper}}_{{others}}.log",
    conda:
        ENVIRONMENT
    threads: STRUCTURE_THREADS
    resources:
        mem_mb=INSTANCE_MB,
        runtime=structure_minutes,
        real_cores=STRUCTURE_CORES,
    params:
        digest=lambda wildcards: structure_digest(wildcards.network),
    script:
        "../../scripts/learn_structure.py"


rule learn_with:
    """Run search, or a learner from the config, on every seed of one network."""
    input:
        compiled=f"{OUT}/trials/search.compiled",
        network=network_file,
    output:
        f"{OUT}/trials/learners/learner={{learner}}/network={{network}}.csv",
    log:
        f"{OUT}/logs/learn_with/{{learner}}_{{network}}.log",
    conda:
        ENVIRONMENT
    threads: STRUCTURE_THREADS
    resources:
        mem_mb=INSTANCE_MB,
        runtime=20,
        real_cores=STRUCTURE_CORES,
    params:
        settings=STRUCTURE.model_dump(include={*SAMPLE, "seeds"}),
        granted=STRUCTURE_THREADS,
        learner=learner_code,
        code=TRIAL_CODE["search"],
    script:
        "../../scripts/learn_with.py"


rule learn_with_ordinary_base:
    """Run causal-learn's PC, alone and within PEF, on ever larger instances."""
    input:
        f"{OUT}/trials/structure.compiled",
    output:
        f"{OUT}/trials/ordinary/network={{network}}/seed={{seed}}.csv",
    log:
        f"{OUT}/logs/learn_with_ordinary_base/{{network}}_{{seed}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2500,
        runtime=10 + len(STRUCTURE.ordinary.variables) * STRUCTURE.ordinary.seconds // 30,
        real_cores=1,
    params:
        settings=STRUCTURE.model_dump(include={"sequences", "steps", *LEVELS}),
        series=STRUCTURE.ordinary.model_dump(include={"variables", "seconds"}),
        code=code_hash("twoslice_experiments.structure.ordinary", NETWORK_FILES),
    script:
        "../../scripts/learn_with_ordinary_base.py"
