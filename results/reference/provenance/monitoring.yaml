runs:
- {commit: 69d1cdbf0f31e454209117c76e0b7f774661f099, finished: '2027-01-02T08:50:33+00:00', processor: AMD
    EPYC, cores: 2, logical_processors: 2, memory_mb: 25273, system: Linux x86_64, versions: 'python 3.11.7,
    snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1, pandas 3.1.2, matplotlib 3.11.2, seaborn
    0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, flopsearch 0.3.0, hmmlearn 0.3.3, pgmpy 1.1.2, pyagrum
    3.3.1, statsmodels 0.15.0, tigramite 5.2.10.1'}
- {commit: 61eeac8e4d8528d82f3236d052ae7648fcce389a, finished: '2027-01-02T09:13:44+00:00', processor: AMD
    EPYC, cores: 2, logical_processors: 2, memory_mb: 25273, system: Linux x86_64, versions: 'python 3.11.7,
    snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1, pandas 3.1.2, matplotlib 3.11.2, seaborn
    0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, flopsearch 0.3.0, hmmlearn 0.3.3, pgmpy 1.1.2, pyagrum
    3.3.1, statsmodels 0.15.0, tigramite 5.2.10.1'}
config:
  benchmarks:
    monitoring:
      variables: 1000
      trials: 200
      effects:
        rows: [150, 1000]
        simulations: 50
