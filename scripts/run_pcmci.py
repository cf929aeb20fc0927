from twoslice_experiments.benchmarks.pcmci import run
from twoslice_experiments.jobs import log_to, save_trials

# Each trial starts a process, which imports this file.
if __name__ == "__main__":
    log_to(snakemake.log[0])
    runs = run(snakemake.wildcards.test, snakemake.params.systems, snakemake.params.seconds)
    save_trials(runs, snakemake.output[0])
