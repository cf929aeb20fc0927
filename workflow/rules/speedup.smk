# Both papers' methods on each number of threads. Each job claims all cores, so that it runs alone.

DECODING_SPEED_THREADS = min(max(DECODING.speed.threads), MOST_THREADS)
STRUCTURE_SPEED_THREADS = min(max(STRUCTURE.speed.threads), MOST_THREADS)


rule time_decoding:
    """Fig. 6, at one length."""
    input:
        f"{OUT}/trials/decoding.compiled",
    output:
        f"{OUT}/trials/speedup/steps={{steps}}.csv",
    log:
        f"{OUT}/logs/time_decoding/{{steps}}.log",
    conda:
        ENVIRONMENT
    threads: DECODING_SPEED_THREADS
    resources:
        mem_mb=1000 + 10 * max(DECODING.speed.threads),
        runtime=60,
        real_cores=CORES,
    params:
        settings=DECODING.speed.model_dump(),
        granted=DECODING_SPEED_THREADS,
        samples=samples_for_length,
        code=TRIAL_CODE["speedup"],
    script:
        "../../scripts/time_decoding.py"


rule time_structure:
    input:
        expand(rules.compile_kernels.output, topic=["structure", "search"]),
    output:
        f"{OUT}/trials/speedup/network={{network}}.csv",
    log:
        f"{OUT}/logs/time_structure/{{network}}.log",
    conda:
        ENVIRONMENT
    threads: STRUCTURE_SPEED_THREADS
    resources:
        mem_mb=INSTANCE_MB + 1000,
        runtime=60,
        real_cores=CORES,
    params:
        settings=STRUCTURE.model_dump(include={*SAMPLE, *LEVELS}),
        granted=STRUCTURE_SPEED_THREADS,
        speed=STRUCTURE.speed.model_dump(exclude={"networks"}),
        code=TRIAL_CODE["speedup"],
    script:
        "../../scripts/time_structure.py"
