# Regenerates every table, test and figure of both papers in results/<name>/.

from functools import partial

from snakemake.utils import min_version

min_version("9.27")


configfile: "config/paper.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/setup.smk"
include: "workflow/rules/contents.smk"
include: "workflow/rules/structure.smk"
include: "workflow/rules/decoding.smk"
include: "workflow/rules/speedup.smk"
include: "workflow/rules/benchmarks.smk"
include: "workflow/rules/real.smk"
include: "workflow/rules/curves.smk"
include: "workflow/rules/speed.smk"
include: "workflow/rules/report.smk"


# Nothing is downloaded unless a target that needs public data is asked for by name.
NEED_DATA = ["real_data", "curves"] if "lorenz96" in PUBLIC_CASES else ["real_data"]
NEED_DATA += ["speed"] * bool(TIMED_DATA)
# `speed` has all of `beam_speed` and `shapes`.
LEFT_OUT = ["all", "beam_speed", "shapes", *([] if REAL.folder else NEED_DATA)]
BEYOND = [name for name in TARGETS if name not in LEFT_OUT]


rule all:
    default_target: True
    input:
        results_of("all"),


for name, targets in ({target: [target] for target in TARGETS} | {"benchmarks": BEYOND}).items():
    if name != "all":

        rule:
            name:
                name
            input:
                [results_of(target) for target in targets],

    # Copies to results/reference/, which is no rule's output: a fresh clone would compute nothing.
    rule:
        name:
            f"publish_{name}"
        input:
            partial(results_to_publish, targets),
        log:
            f"{OUT}/logs/publish_{name}.log",
        localrule: True
        conda:
            ENVIRONMENT
        script:
            "scripts/publish_results.py"
