# Runs every rule on toy sizes. Its figures mean nothing.
name: smoke
speedup_files: []

structure:
  networks: [asia, mildew]
  seeds: 2
  variables: 100
  sequences: 200
  max_tests: 1000000
  speed: { networks: [asia], threads: [1, 2, 32], repetitions: 2 }
  ordinary: { networks: [asia], variables: [8], seeds: 2 }

decoding:
  groups: [1, 2]
  short: { steps: { season: 5, finances: 4 }, samples: 1000, repetitions: 4 }
  long:
    lengths: [{ steps: 20, samples: 2000 }]
    repetitions: 3
  speed: { groups: [1, 2], repetitions: 2 }

benchmarks:
  # Two smoke runs must agree, and FLOP takes no seed.
  peers: { variables: [30], learners: [search, pc, andrey-boss, andrey-pc], seconds: 60 }
  robustness:
    { variables: 30, seeds: 1, conditions: [few], violations: [lags], steps: 300, networks: [asia],
      distortions: { kinds: [spikes], variables: 6, steps: 300, seeds: 1 } }
  scaling: { variables: [50, 100], threads_at: 50, repetitions: 1 }
  wide: { variables: [50], transitions: 200 }
  base_learners: { networks: [asia], variables: 8, seeds: 1 }
  beam_speed: { samples: 1000, repetitions: 1, steps: 2000 }
  shapes: { steps: 100, gap: 10, repetitions: 1 }
  speed: # a first call this small is interpreted, and compiles nothing
    { networks: [asia], words: { networks: [asia], variables: 8 }, public: false, panel: [10, 20, 3],
      small: [10, 3], large: [20, 3], repetitions: 1, jobs: [simulate], first_calls: [simulate] }
  monitoring: { variables: 20, trials: 5, effects: { rows: [100], simulations: 1 } }
  unlabelled: { variables: [6], rows: 200, seeds: 1, single_seeds: 1, hmm_steps: 300 }
  categorical:
    trials:
      - { variables: 8, learners: [search], networks: [asia] }
      - { variables: 8, learners: [pyagrum-tabu-bic], networks: [asia], kinds: [mixed] }
  curves: # GPDC and CMIknn would each compile for longer than all of this takes
    { sizes: [], lorenz96: [], systems: [{ kind: additive, variables: 3, rows: 200, tests: [parcorr] }] }
  real_data:
    { address: null, finance: [], netsim: [], networks: ["10_1"], rivers: false, resamples: 4,
      tennessee_eastman: [], skab: [], mocap6: false, forecasting: [], statsmodels: [],
      fred_md: false, servers: [], activities: [] }
