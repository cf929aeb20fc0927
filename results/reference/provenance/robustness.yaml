runs:
- {commit: bdf4bf297513b1fcf4435c2adeb59f8e298ac213, finished: '2027-01-04T12:43:57+00:00', processor: AMD
    EPYC, cores: 2, logical_processors: 2, memory_mb: 25276, system: Linux x86_64, versions: 'python 3.11.7,
    snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1, pandas 3.1.2, matplotlib 3.11.2, seaborn
    0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, dcor 0.7, flopsearch 0.3.0, hmmlearn 0.3.3, pgmpy
    1.1.2, pyagrum 3.3.1, statsmodels 0.15.0, tigramite 5.2.10.1'}
config:
  benchmarks:
    robustness:
      variables: 1000
      seeds: 3
      conditions: [plain, degree3, degree4, degree5, degree6, hubs, weak, ownpast, skewed, rescaled, few,
        long]
      violations: [lags, factors, together]
      steps: 4000
      networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
      distortions:
        kinds: [skew, spikes, codes, drift, steps, counts, volatility, tails]
        variables: 100
        steps: 2000
        seeds: 3
      seconds: 200
