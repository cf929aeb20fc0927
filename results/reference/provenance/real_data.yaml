runs:
- {commit: bdf4bf297513b1fcf4435c2adeb59f8e298ac213, finished: '2027-01-04T12:58:10+00:00', processor: AMD
    EPYC, cores: 2, logical_processors: 2, memory_mb: 25276, system: Linux x86_64, versions: 'python 3.11.7,
    snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1, pandas 3.1.2, matplotlib 3.11.2, seaborn
    0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, dcor 0.7, flopsearch 0.3.0, hmmlearn 0.3.3, pgmpy
    1.1.2, pyagrum 3.3.1, statsmodels 0.15.0, tigramite 5.2.10.1'}
config:
  benchmarks:
    real_data:
      address: https://raw.githubusercontent.com
      finance: [20_1A, 20_1B, '40_1_3']
      netsim: [1, 2, 3, 5, 6, 8, 19]
      networks: ['100_1', '100_2']
      rivers: true
      mocap6: true
      tennessee_eastman: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
      skab: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
      forecasting: [ETTh1, exchange_rate, bikes]
      statsmodels: [co2, elnino, sunspots]
      fred_md: true
      servers: [omi-1, omi-2, omi-3, omi-4, omi-5, omi-6, machine-1-6, machine-2-1, machine-3-3]
      activities: ['86_01', '86_02', '86_08', '86_11']
      resamples: 200
      seconds: 120
