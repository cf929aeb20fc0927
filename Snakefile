# Regenerates every table, test and figure of both papers in results/<name>/.

from snakemake.utils import min_version

min_version("9.27")


configfile: "config/paper.yaml"


include: "workflow/rules/setup.smk"
include: "workflow/rules/contents.smk"
include: "workflow/rules/common.smk"
include: "workflow/rules/structure.smk"
include: "workflow/rules/decoding.smk"
include: "workflow/rules/benchmarks.smk"
include: "workflow/rules/real.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        reports(["structure", "decoding", "bases"]),
        expand(rules.draw_model.output, model=MODELS),
        rules.judge_claims.output,
        rules.record_provenance.output,


# Beyond the papers. These need the extra `peers`.
TARGETS = {
    "peers": ["peers"],
    "robustness": ["robustness"],
    "scaling": ["scaling", "threads", "parallelism", "fitting"],
    "wide": ["wide"],
    "beam_speed": ["beam"],
    "shapes": ["shapes"],
    "reading": ["reading"],
    "monitoring": ["monitoring"],
    "unlabelled": ["regimes", "em"],
    "categorical": ["categorical"],
    "real_data": ["real"],
    # Nothing is downloaded unless `real_data` is asked for by name.
    "benchmarks": [*CASES, "real"] if REAL.folder else list(CASES),
}

for target, topics in TARGETS.items():

    rule:
        name:
            target
        input:
            reports(topics),
