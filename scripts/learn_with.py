from functools import partial

import pandas as pd

from twoslice_experiments.config import check_config
from twoslice_experiments.jobs import log_to, save_trials
from twoslice_experiments.plugins import load_function
from twoslice_experiments.provenance import usable_threads
from twoslice_experiments.structure.learners import plain, run_learner, warm_up
from twoslice_experiments.structure.trials import instance_for

log_to(snakemake.log[0])
settings = check_config(snakemake.config).structure
name, network = snakemake.wildcards.learner, snakemake.wildcards.network
(threads,) = usable_threads([settings.threads], snakemake.threads)
learner = (
    partial(plain, threads=threads) if name == "search" else load_function(settings.learners[name])
)
warm_up(learner)
runs = pd.DataFrame(
    {"network": network, "seed": seed, "method": name, "threads": threads}
    | run_learner(learner, instance_for(network, seed, settings))
    for seed in range(settings.seeds)
)
save_trials(runs, snakemake.output[0])
