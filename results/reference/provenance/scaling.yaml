runs:
- {commit: 35321d8506bd3de33af3c978ce0b9bf7fd8008b5, finished: '2027-01-02T19:04:36+00:00', processor: AMD
    EPYC, cores: 2, logical_processors: 2, memory_mb: 25273, system: Linux x86_64, versions: 'python 3.11.7,
    snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1, pandas 3.1.2, matplotlib 3.11.2, seaborn
    0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, dcor 0.7, flopsearch 0.3.0, hmmlearn 0.3.3, pgmpy
    1.1.2, pyagrum 3.3.1, statsmodels 0.15.0, tigramite 5.2.10.1'}
config:
  benchmarks:
    scaling:
      network: alarm
      variables: [100, 300, 1000, 3000, 10000]
      threads_at: 1000
      threads: [1, 2, 4, 8, 16, 32, 64, 96]
      repetitions: 3
