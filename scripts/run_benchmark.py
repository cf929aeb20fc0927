from importlib import import_module

from twoslice_experiments.config import check_config
from twoslice_experiments.jobs import log_to, save_trials

# Some benchmarks start processes, which import this file.
if __name__ == "__main__":
    log_to(snakemake.log[0])
    benchmark = import_module(f"twoslice_experiments.benchmarks.{snakemake.wildcards.topic}")
    settings = getattr(check_config(snakemake.config).benchmarks, snakemake.params.section)
    save_trials(benchmark.run(snakemake.wildcards.case, settings), snakemake.output[0])
