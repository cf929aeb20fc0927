runs:
- {commit: e4a919b17753082614d3a83b01c41819f8e811e1, finished: '2027-01-02T18:19:19+00:00', processor: AMD
    EPYC, cores: 2, logical_processors: 2, memory_mb: 25273, system: Linux x86_64, versions: 'python 3.11.7,
    snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1, pandas 3.1.2, matplotlib 3.11.2, seaborn
    0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, dcor 0.7, flopsearch 0.3.0, hmmlearn 0.3.3, pgmpy
    1.1.2, pyagrum 3.3.1, statsmodels 0.15.0, tigramite 5.2.10.1'}
config:
  structure:
    networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
    network_files: {}
    learners: {}
    seeds: 10
    variables: 1000
    sequences: 1000
    steps: 6
    alpha: 0.05
    fusion_alpha: 0.001
    alpha_with_time: 0.0001
    max_tests: 6000000000.0
    longer:
    - network: pigs
      seeds: [2, 4]
      max_tests: 1000000000000.0
    threads: 1
    speed:
      networks: [alarm, asia, hailfinder]
      threads: [1, 2, 4, 8, 16, 32, 64, 96]
      repetitions: 10
    ordinary:
      networks: [asia, child]
      variables: [20, 40, 60]
      seeds: 3
      seconds: 120
  decoding:
    groups: [1, 2, 3, 4]
    short:
      steps: {season: 9, finances: 7}
      samples: 10000
      repetitions: 50
    long:
      lengths:
      - {steps: 50, samples: 20000}
      - {steps: 100, samples: 50000}
      - {steps: 200, samples: 100000}
      repetitions: 100
      iterative_below: 150
    speed:
      groups: [1, 4]
      threads: [1, 2, 4, 8, 16, 32]
      repetitions: 50
    model_files: {}
  benchmarks:
    base_learners:
      networks: [asia, child]
      variables: 40
      seeds: 2
