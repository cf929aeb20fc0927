runs:
- {commit: 0bcd015e7c186a0508b4391d92f7273a641a8ac3, finished: '2027-01-04T11:34:58+00:00', processor: AMD
    EPYC, cores: 2, logical_processors: 2, memory_mb: 25276, system: Linux x86_64, versions: 'python 3.11.7,
    snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1, pandas 3.1.2, matplotlib 3.11.2, seaborn
    0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, dcor 0.7, flopsearch 0.3.0, hmmlearn 0.3.3, pgmpy
    1.1.2, pyagrum 3.3.1, statsmodels 0.15.0, tigramite 5.2.10.1'}
config:
  benchmarks:
    wide:
      network: alarm
      variables: [30000, 100000]
      transitions: 2000
      threads: 2
