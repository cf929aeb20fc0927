# The speed of every job. A trial is a case of twoslice_experiments.benchmarks.speed.

from twoslice_experiments.benchmarks.speed.cases import PARTS, case_names

TIMED_DATA = {
    data: names
    for data, names in PUBLIC_CASES.items()
    if BENCHMARKS.speed.public and (REAL.folder or REAL.address) and files(data, names)
}
SPEED_CASES = {
    "speed": list(case_names(BENCHMARKS, TIMED_DATA)),
    "hidden": ["decoding", "em", "shapes"],
    "parallelism": ["parallelism"],
}
# A job on a neighbouring core slows Python more than it slows a matrix product, and so moves a ratio.
TIMED_ALONE = {
    "networks",
    "words",
    "parallelism",
    "first.forecasting.ETTh1.learn",
    *SPEED_CASES["hidden"],
}
SPEED_SECTIONS = {"speed", "scaling", "beam_speed", "shapes", "unlabelled"}


rule time_speed:
    input:
        expand(rules.compile_kernels.output, topic=["search", "beam"]),
        speed_data,
    output:
        f"{OUT}/trials/benchmarks/speed/{{case}}.csv",
    log:
        f"{OUT}/logs/time_speed/{{case}}.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards: MOST_THREADS if wildcards.case == "parallelism" else 1
    resources:
        mem_mb=speed_memory,
        runtime=45,
        real_cores=lambda wildcards: CORES if wildcards.case in TIMED_ALONE else 1,
    params:
        data=f"{OUT}/data",
        settings=BENCHMARKS.model_dump(
            include=SPEED_SECTIONS, exclude={"speed": {"jobs", "first_calls"}}
        ),
        code=speed_code,
    script:
        "../../scripts/time_speed.py"
