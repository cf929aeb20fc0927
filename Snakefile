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
include: "workflow/rules/report.smk"


# Nothing is downloaded unless `real_data` is asked for by name.
BEYOND = [name for name in TARGETS if name != "all" and (name != "real_data" or REAL.folder)]


rule all:
    default_target: True
    input:
        results_of("all"),


rule benchmarks:
    input:
        [results_of(target) for target in BEYOND],


rule publish_benchmarks:
    input:
        expand(f"{OUT}/published/{{target}}", target=BEYOND),


for target in TARGETS:
    if target != "all":

        rule:
            name:
                target
            input:
                results_of(target),

    # Copies to results/reference/, which is no rule's output: a fresh clone would compute nothing.
    rule:
        name:
            f"publish_{target}"
        input:
            partial(results_to_publish, target),
        output:
            temp(touch(f"{OUT}/published/{target}")),
        log:
            f"{OUT}/logs/publish/{target}.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            results=lambda wildcards, output: Path(output[0]).parents[1],
        script:
            "scripts/publish_results.py"
