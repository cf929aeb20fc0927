# The peers on links that bend. Our own trials are jobs of run_benchmark and run_real.


# It needs no kernel of ours, so that an edit to a learner reruns no peer.
rule run_pcmci:
    output:
        f"{OUT}/trials/benchmarks/pcmci/{{test}}.csv",
    log:
        f"{OUT}/logs/run_pcmci/{{test}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=60,
        real_cores=1,
    params:
        systems=pcmci_systems,
        seconds=CURVES.seconds,
        code=code_hash("twoslice_experiments.benchmarks.pcmci"),
    script:
        "../../scripts/run_pcmci.py"
