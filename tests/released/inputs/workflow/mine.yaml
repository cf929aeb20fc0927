# Sets every key that the release knows.
name: mine

structure:
  networks: [asia]
  network_files: { plant: plant.csv }
  learners: { lasso: "own_learner:learn" }
  seeds: 2
  variables: 50
  sequences: 100
  steps: 4
  alpha: 0.01
  fusion_alpha: 0.002
  alpha_with_time: 0.0002
  max_tests: 1000000

decoding:
  model_files: { pump: pump.yaml }
  groups: [1, 2]
  short: { steps: { season: 5, finances: 4, pump: 4 }, samples: 1000, repetitions: 4 }
  long: { lengths: [{ steps: 20, samples: 2000 }], repetitions: 3, iterative_below: 30 }
  speed: { groups: [1, 2], threads: [1, 2], repetitions: 2 }

benchmarks:
  peers:
    network: asia
    variables: [30]
    learners:
      [search, pef, pc, flop, flop-restarts, andrey-xges, andrey-xges-base, andrey-boss, andrey-pc,
       causal-learn-pc, pgmpy-hill-climbing]
    seconds: 60
  robustness: { variables: 30, seeds: 1 }
  scaling: { network: asia, variables: [50, 100], threads_at: 50, threads: [1, 2], repetitions: 1 }
  base_learners:
    networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
    variables: 8
    seeds: 1
  beam_speed: { samples: 1000, repetitions: 1, steps: 2000 }
  real_data: { folder: data, networks: ["10_1"], resamples: 4 }
