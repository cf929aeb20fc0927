# Public data with known answers.

from twoslice_experiments.benchmarks.real.cases import files

REAL = BENCHMARKS.real_data
# Lorenz-96 belongs to the target `curves`, which does without it where no data can be had.
PUBLIC_CASES = BENCHMARKS.public_cases if REAL.folder or REAL.address else REAL.cases
# By table.
OPTIONAL_DATA = {
    "real_tennessee_eastman": "tennessee-eastman",
    "real_skab": "skab",
    "real_mocap6": "mocap6",
    "real_servers": "servers",
    "real_recessions": "fred-md",
    "real_activities": "activities",
    "curves_lorenz96": "lorenz96",
}
# The setting that leaves each data set out.
LEAVE_OUT = {
    "finance": "finance: []",
    "netsim": "netsim: []",
    "rivers": "rivers: false",
    "mocap6": "mocap6: false",
    "tennessee-eastman": "tennessee_eastman: []",
    "skab": "skab: []",
    "forecasting": "forecasting: []",
    "fred-md": "fred_md: false",
    "servers": "servers: []",
    "activities": "activities: []",
}
# Each data set's jobs, as modules of twoslice_experiments.benchmarks.real.
LINKS = ["ours", "peers"]
REAL_GROUPS = {
    "finance": LINKS,
    "netsim": LINKS,
    "dream4": LINKS,
    "rivers": [*LINKS, "forecasts"],
    "occupancy": ["occupancy", "forecasts"],
    "mocap6": ["regimes"],
    "tennessee-eastman": ["faults"],
    "skab": ["faults"],
    "forecasting": ["forecasts"],
    "statsmodels": ["forecasts"],
    "fred-md": ["forecasts", "regimes"],
    "servers": ["faults"],
    "activities": ["regimes"],
}


# A cluster's nodes often cannot reach the internet.
localrules:
    fetch_data,


rule fetch_data:
    input:
        "config/sources.csv",
    output:
        directory(f"{OUT}/data/{{data}}"),
    log:
        f"{OUT}/logs/fetch_data/{{data}}.log",
    wildcard_constraints:
        data="|".join(PUBLIC_CASES),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LIGHT,
    params:
        files=real_files,
        folder=REAL.folder,
        address=REAL.address,
    script:
        "../../scripts/fetch_data.py"


# Our learner and the peers are separate jobs, so that an edit to the library reruns no peer.
rule run_real:
    input:
        real_kernels,
        folder=rules.fetch_data.output[0],
    output:
        f"{OUT}/trials/benchmarks/real/{{data}}_{{group}}.csv",
    log:
        f"{OUT}/logs/run_real/{{data}}_{{group}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2500,
        runtime=60,
        real_cores=1,
    params:
        cases=lambda wildcards: PUBLIC_CASES[wildcards.data],
        settings=real_settings,
        code=real_code,
    script:
        "../../scripts/run_real.py"
