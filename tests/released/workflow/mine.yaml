# Sets every key that release 0.2.0 knows.
name: mine
structure:
  networks: [asia]
  network_files: {plant: plant.csv}
  learners: {lasso: 'own_learner:learn'}
  seeds: 2
  variables: 100
  sequences: 200
  steps: 6
  alpha: 0.05
  fusion_alpha: 0.001
  alpha_with_time: 0.0001
  max_tests: 1000000
decoding:
  model_files: {pump: pump.yaml}
  groups: [1, 2]
  short:
    steps: {season: 5, finances: 4, pump: 4}
    samples: 1000
    repetitions: 4
  long:
    lengths:
    - {steps: 20, samples: 2000}
    repetitions: 3
    iterative_below: 150
  speed:
    groups: [1, 2]
    threads: [1, 2, 4, 8, 16, 32]
    repetitions: 2
benchmarks:
  peers:
    network: alarm
    variables: [30]
    learners: [search, pef, pc, flop, flop-restarts, andrey-xges, andrey-xges-base, andrey-boss,
      andrey-pc, causal-learn-pc, pgmpy-hill-climbing]
    seconds: 60
  robustness:
    variables: 30
    seeds: 1
    violations: [lags, factors, together]
    steps: 300
    networks: [asia]
  scaling:
    network: alarm
    variables: [50, 100]
    threads_at: 50
    threads: [1, 2, 4, 8, 16, 32, 64, 96]
    repetitions: 1
  wide:
    network: alarm
    variables: [50]
    transitions: 200
    threads: 2
  base_learners:
    networks: [asia]
    variables: 8
    seeds: 1
  beam_speed: {samples: 1000, repetitions: 1, steps: 2000}
  shapes: {steps: 100, gap: 10, repetitions: 1}
  monitoring: {variables: 20, trials: 5}
  unlabelled:
    variables: [6]
    rows: 200
    seeds: 1
    single_seeds: 1
    hmm_steps: 300
  categorical:
    seeds: 1
    trials:
    - variables: 8
      learners: [search, learn, true-order, pyagrum-tabu-bic, pyagrum-tabu-bdeu, pyagrum-miic,
        pyagrum-greedy-bic, pgmpy-hill-climbing]
      networks: [asia]
      kinds: [categorical, mixed]
      seconds: 60
  real_data:
    folder: data
    address: null
    finance: [20_1A, 20_1B, '40_1_3']
    netsim: [1, 2, 3, 5, 6, 8, 19]
    networks: ['100_1', '100_2']
    rivers: true
    mocap6: true
    tennessee_eastman: [1]
    skab: [0]
    resamples: 200
    seconds: 120
