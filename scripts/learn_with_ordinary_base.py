from twoslice_experiments.config import check_config
from twoslice_experiments.jobs import log_to, save_trials
from twoslice_experiments.structure.ordinary import run

# It starts processes, which import this file.
if __name__ == "__main__":
    log_to(snakemake.log[0])
    settings, case = check_config(snakemake.config).structure, snakemake.wildcards
    save_trials(run(case.network, int(case.seed), settings), snakemake.output[0])
