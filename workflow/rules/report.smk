# Tables, figures, findings and provenance, from the trials.


rule collect_runs:
    input:
        trials=topic_trials,
        machines=machine_files,
    output:
        f"{OUT}/{{topic}}_runs.csv",
    log:
        f"{OUT}/logs/collect_runs/{{topic}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LIGHT,
    script:
        "../../scripts/collect_runs.py"


rule tabulate:
    input:
        source_runs,
    output:
        csv=f"{OUT}/tables/{{name}}.csv",
        md=f"{OUT}/tables/{{name}}.md",
        tex=f"{OUT}/tables/{{name}}.tex",
        html=reported(f"{OUT}/report/{{name}}.html", chapter, table_labels),
    log:
        f"{OUT}/logs/tabulate/{{name}}.log",
    wildcard_constraints:
        name="|".join(TABLES),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LIGHT,
    params:
        caption=lambda wildcards: TABLES[wildcards.name],
        code=REPORT_CODE,
    script:
        "../../scripts/tabulate_runs.py"


rule plot:
    input:
        source_runs,
    output:
        png=reported(f"{OUT}/figures/{{name}}.png", chapter, figure_labels),
        pdf=f"{OUT}/figures/{{name}}.pdf",
    log:
        f"{OUT}/logs/plot/{{name}}.log",
    wildcard_constraints:
        name="|".join(FIGURES),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LIGHT,
    params:
        caption=lambda wildcards: FIGURES[wildcards.name]["caption"],
        code=REPORT_CODE,
    script:
        "../../scripts/plot_runs.py"


rule draw_model:
    input:
        model=model_file,
    output:
        png=reported(f"{OUT}/figures/model_{{model}}.png", CHAPTERS["decoding"], model_labels),
        pdf=f"{OUT}/figures/model_{{model}}.pdf",
    log:
        f"{OUT}/logs/draw_model/{{model}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LIGHT,
    params:
        caption="The model's two slices, drawn from its file.",
        code=REPORT_CODE,
    script:
        "../../scripts/draw_model.py"


rule judge_claims:
    input:
        **{topic: f"{OUT}/{topic}_runs.csv" for topic in TARGETS["all"]},
    output:
        md=f"{OUT}/findings.md",
        html=reported(f"{OUT}/report/findings.html", "1. Findings", {"Title": "Findings"}),
    log:
        f"{OUT}/logs/judge_claims.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LIGHT,
    params:
        caption="Each claim of each paper, what was measured here, and whether it holds.",
        code=REPORT_CODE,
    script:
        "../../scripts/judge_claims.py"


rule record_provenance:
    input:
        target_trials,
    output:
        f"{OUT}/provenance.yaml",
    log:
        f"{OUT}/logs/record_provenance.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **LIGHT,
    params:
        settings=target_settings,
    script:
        "../../scripts/record_provenance.py"


use rule record_provenance as record_benchmark_provenance with:
    output:
        f"{OUT}/provenance/{{target}}.yaml",
    log:
        f"{OUT}/logs/record_provenance/{{target}}.log",
