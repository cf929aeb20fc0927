runs:
- {commit: 35321d8506bd3de33af3c978ce0b9bf7fd8008b5, finished: '2027-01-02T18:49:05+00:00', processor: AMD
    EPYC, cores: 2, logical_processors: 2, memory_mb: 25273, system: Linux x86_64, versions: 'python 3.11.7,
    snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1, pandas 3.1.2, matplotlib 3.11.2, seaborn
    0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, dcor 0.7, flopsearch 0.3.0, hmmlearn 0.3.3, pgmpy
    1.1.2, pyagrum 3.3.1, statsmodels 0.15.0, tigramite 5.2.10.1'}
config:
  benchmarks:
    curves:
      rows: 2000
      sizes:
      - variables: 100
        networks: [child, hailfinder, mildew]
      - variables: 1000
        networks: [alarm]
      linear: [gaussian, skewed]
      lorenz96: [F_10_T_250, F_10_T_1000, F_40_T_250, F_40_T_1000]
      systems:
      - kind: additive
        variables: 5
        rows: 400
        seed: 0
        tests: [parcorr, gpdc, cmiknn]
      - kind: additive
        variables: 10
        rows: 500
        seed: 0
        tests: [parcorr, gpdc]
      - kind: product
        variables: 5
        rows: 400
        seed: 0
        tests: [parcorr, gpdc, cmiknn]
      - kind: variance
        variables: 5
        rows: 400
        seed: 0
        tests: [parcorr, gpdc, cmiknn]
      seconds: 240
