# Experiments beyond the papers. A topic is a module of twoslice_experiments.benchmarks.

from twoslice.structure.pef.base_learners import PACKAGES

BENCHMARKS = SETTINGS.benchmarks
CURVES = BENCHMARKS.curves
CASES = {
    "peers": BENCHMARKS.peers.learners,
    "robustness": [
        *BENCHMARKS.robustness.conditions,
        *BENCHMARKS.robustness.distortions.kinds,
        *BENCHMARKS.robustness.violations,
        "clean",
    ],
    "scaling": sorted(BENCHMARKS.scaling.variables),
    "wide": sorted(BENCHMARKS.wide.variables),
    "fitting": ["class", "empty"],
    "bases": list(PACKAGES),
    "monitoring": ["shift"],
    "effects": ["bands"],
    "regimes": ["plant"],
    "em": ["all"],
    "categorical": BENCHMARKS.categorical.learners,
    "curves": ["additive", *CURVES.linear, "small"] if CURVES.sizes else ["small"],
}
# The config's section, where it is not named after the topic.
SECTIONS = {
    "fitting": "scaling",
    "bases": "base_learners",
    "effects": "monitoring",
    "regimes": "unlabelled",
    "em": "unlabelled",
}
# These time several threads, so no other job may run beside them.
ALONE = ["wide", "regimes"]


rule run_benchmark:
    input:
        benchmark_kernels,
    output:
        f"{OUT}/trials/benchmarks/{{topic}}/{{case}}.csv",
    log:
        f"{OUT}/logs/run_benchmark/{{topic}}_{{case}}.log",
    wildcard_constraints:
        topic="|".join(topic for topic in CASES if topic not in ALONE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=benchmark_memory,
        runtime=benchmark_minutes,
        real_cores=1,
    params:
        section=lambda wildcards: SECTIONS.get(wildcards.topic, wildcards.topic),
        settings=benchmark_settings,
        code=benchmark_code,
    script:
        "../../scripts/run_benchmark.py"


# It takes all cores, so that nothing runs beside it.
use rule run_benchmark as run_benchmark_alone with:
    wildcard_constraints:
        topic="|".join(ALONE),
    threads: min(max(BENCHMARKS.scaling.threads), MOST_THREADS)
    resources:
        mem_mb=benchmark_memory,
        runtime=benchmark_minutes,
        real_cores=CORES,
