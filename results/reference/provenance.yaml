finished: '2026-12-29T21:36:17+00:00'
commit: 73e42440d7f6a2c38bde51dd402b1f6da55b549e
processor: AMD EPYC
cores: 2
memory_mb: 25273
system: Linux x86_64
versions: {python: 3.11.7, snakemake: 9.27.2, numba: 0.68.1, numpy: 2.4.6, scipy: 1.17.1,
  pandas: 3.1.2, matplotlib: 3.11.2, seaborn: 0.13.2, andrey-core: 0.10.0, causal-learn: 0.1.4.8,
  flopsearch: 0.3.0, hmmlearn: 0.3.3, pgmpy: 1.1.2, pyagrum: 3.3.1, tigramite: 5.2.10.1}
config:
  name: paper
  structure:
    networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew,
      pigs, survey]
    network_files: {}
    learners: {}
    seeds: 10
    variables: 1000
    sequences: 1000
    steps: 6
    alpha: 0.05
    fusion_alpha: 0.001
    alpha_with_time: 0.0001
    max_tests: 6000000000
  decoding:
    model_files: {}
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
  benchmarks:
    peers:
      network: alarm
      variables: [100, 300, 1000]
      learners: [search, pef, pc, flop, flop-restarts, andrey-xges, andrey-xges-base,
        andrey-boss, andrey-pc, causal-learn-pc, pgmpy-hill-climbing]
      seconds: 240
    robustness:
      variables: 1000
      seeds: 3
      violations: [lags, factors, together]
      steps: 4000
      networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew,
        pigs, survey]
    scaling:
      network: alarm
      variables: [100, 300, 1000, 3000, 10000]
      threads_at: 1000
      threads: [1, 2, 4, 8, 16, 32, 64, 96]
      repetitions: 7
    wide:
      network: alarm
      variables: [30000, 100000]
      transitions: 2000
      threads: 2
    base_learners:
      networks: [asia, child]
      variables: 40
      seeds: 2
    beam_speed: {samples: 100000, repetitions: 10, steps: 1000000}
    shapes: {steps: 30000, gap: 3000, repetitions: 7}
    monitoring: {variables: 1000, trials: 200}
    unlabelled:
      variables: [30, 500]
      rows: 5000
      seeds: 3
      single_seeds: 20
      hmm_steps: 100000
    categorical:
      seeds: 1
      trials:
      - variables: 100
        learners: [search, true-order]
        networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare,
          mildew, pigs, survey]
      - variables: 1000
        learners: [search, true-order]
        networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare,
          mildew, pigs, survey]
      - variables: 100
        learners: [learn]
        networks: [alarm]
      - variables: 1000
        learners: [learn]
        networks: [alarm]
        kinds: [categorical]
      - variables: 100
        learners: [pyagrum-tabu-bic, pyagrum-tabu-bdeu]
        networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare,
          mildew, survey]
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
    real_data:
      address: https://raw.githubusercontent.com
      finance: [20_1A, 20_1B, '40_1_3']
      netsim: [1, 2, 3, 5, 6, 8, 19]
      networks: ['100_1', '100_2']
      rivers: true
      mocap6: true
      tennessee_eastman: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
      skab: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
      resamples: 200
      seconds: 120
