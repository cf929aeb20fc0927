runs:
- {commit: unknown, finished: '2026-12-29T21:36:17+00:00', processor: AMD EPYC, cores: 2, memory_mb: 25273,
  system: Linux x86_64, versions: 'python 3.11.7, snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1,
    pandas 3.1.2, matplotlib 3.11.2, seaborn 0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, flopsearch
    0.3.0, hmmlearn 0.3.3, pgmpy 1.1.2, pyagrum 3.3.1, tigramite 5.2.10.1'}
config:
  benchmarks:
    categorical:
      seeds: 1
      trials:
      - variables: 100
        learners: [search, true-order]
        networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
      - variables: 1000
        learners: [search, true-order]
        networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
      - variables: 100
        learners: [learn]
        networks: [alarm]
      - variables: 1000
        learners: [learn]
        networks: [alarm]
        kinds: [categorical]
      - variables: 100
        learners: [pyagrum-tabu-bic, pyagrum-tabu-bdeu]
        networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, survey]
      - variables: 100
        learners: [pyagrum-tabu-bic]
        networks: [pigs]
      - variables: 100
        learners: [pyagrum-miic]
        networks: [alarm, asia, child]
        kinds: [mixed]
      - variables: 100
        learners: [pyagrum-miic, pgmpy-hill-climbing]
        networks: [alarm]
        kinds: [categorical]
      - variables: 1000
        learners: [pyagrum-tabu-bic]
        networks: [alarm]
        kinds: [categorical]
        seconds: 120
      - variables: 20
        learners: [search, pgmpy-hill-climbing]
        networks: [child]
        seconds: 90
