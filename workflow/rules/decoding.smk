# Paper 2: decoding the most probable class sequence.

DECODING = SETTINGS.decoding
MODELS = DECODING.models
SAMPLES = {length.steps: length.samples for length in DECODING.long.lengths}


rule decode_short:
    """Run every method, and exact inference, on the same short sequences."""
    input:
        compiled=f"{OUT}/trials/decoding.compiled",
        model=model_file,
    output:
        f"{OUT}/trials/short/model={{model}}.csv",
    log:
        f"{OUT}/logs/decode_short/{{model}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
        real_cores=1,
    params:
        steps=short_steps,
        repetitions=DECODING.short.repetitions,
        groups=DECODING.groups,
        samples=DECODING.short.samples,
        code=TRIAL_CODE["decoding"],
    script:
        "../../scripts/decode_short.py"


rule decode_long:
    input:
        compiled=f"{OUT}/trials/decoding.compiled",
        model=model_file,
    output:
        f"{OUT}/trials/long/model={{model}}/steps={{steps}}/{{method}}_{{belief}}_{{group}}.csv",
    log:
        f"{OUT}/logs/decode_long/{{model}}_{{steps}}_{{method}}_{{belief}}_{{group}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
        real_cores=1,
    params:
        repetitions=DECODING.long.repetitions,
        samples=samples_for_length,
        code=TRIAL_CODE["decoding"],
    script:
        "../../scripts/decode_long.py"


rule soften_season:
    """Vary the season model's tables and sensors, to see what hurts importance sampling."""
    input:
        f"{OUT}/trials/decoding.compiled",
    output:
        f"{OUT}/trials/softening.csv",
    log:
        f"{OUT}/logs/soften_season.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
        real_cores=1,
    params:
        steps=DECODING.short.steps["season"],
        # A difference between variants is noisier than one between methods on the same sequence.
        repetitions=3 * DECODING.short.repetitions,
        group=max(DECODING.groups),
        samples=DECODING.short.samples,
        code=code_hash("twoslice_experiments.decoding.softening", MODEL_FILES),
    script:
        "../../scripts/soften_season.py"


rule score_short:
    """Add beam to the paper's methods, and score every path."""
    input:
        compiled=f"{OUT}/trials/beam.compiled",
        model=model_file,
        runs=rules.decode_short.output,
    output:
        f"{OUT}/trials/scored/model={{model}}/short.csv",
    log:
        f"{OUT}/logs/score_short/{{model}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1200,
        runtime=30,
        real_cores=1,
    params:
        code=TRIAL_CODE["beam"],
    script:
        "../../scripts/score_paths.py"


use rule score_short as score_long with:
    input:
        compiled=f"{OUT}/trials/beam.compiled",
        model=model_file,
        runs=long_trials,
    output:
        f"{OUT}/trials/scored/model={{model}}/steps={{steps}}.csv",
    log:
        f"{OUT}/logs/score_long/{{model}}_{{steps}}.log",
