# Both papers at their own sizes. The other configs override some of these keys.
name: paper # outputs go to results/<name>/
speedup_files: [results/machines/*.csv] # other machines' timings, from scripts/measure_speedup.py

structure:
  networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
  network_files: {} # your own, as name: file (BIF, or a CSV of source,target)
  learners: {} # your own, as name: module:function
  seeds: 10 # Wilcoxon's test needs 8 to reach 99%
  variables: 1000 # at least this many in each slice
  sequences: 1000
  steps: 6
  alpha: 0.05 # pc-plain, alone and within pef's clusters
  fusion_alpha: 0.001
  alpha_with_time: 0.0001 # pc
  max_tests: 6000000000 # seconds of one core, far short of the paper's day; only Pigs needs more
  longer: # a larger budget for pc-plain and pef; seeds count from 0, and are all by default
    - { network: pigs, seeds: [2, 4], max_tests: 1000000000000 } # the least bounds on their tests
  threads: 1 # of each run in Table 2. With more, the runs take turns
  speed: # the speed-up figure
    networks: [alarm, asia, hailfinder] # clusters: one large; many quick; a few slower and even
    threads: [1, 2, 4, 8, 16, 32, 64, 96] # measured as far as the machine has them; all get a bound
    repetitions: 10
  ordinary: # causal-learn's PC, alone and within PEF
    networks: [asia, child]
    variables: [20, 40, 60]
    seeds: 3
    seconds: 120 # of processor time, for one run

decoding:
  model_files: {} # your own, as name: file; each needs an entry in short.steps
  groups: [1, 2, 3, 4]
  short: # Tables 1, 2 and 4; each softened season model gets three times the repetitions
    steps: { season: 9, finances: 7 }
    samples: 10000
    repetitions: 50
  long: # Table 3
    lengths:
      - { steps: 50, samples: 20000 }
      - { steps: 100, samples: 50000 }
      - { steps: 200, samples: 100000 }
    repetitions: 100
    iterative_below: 150 # steps
  speed: # Fig. 6: both models at the lengths of Table 3
    groups: [1, 4]
    threads: [1, 2, 4, 8, 16, 32] # as in structure.speed
    repetitions: 50

benchmarks: # each is a target of its own, and `benchmarks` is all of them
  peers:
    network: alarm
    variables: [100, 300, 1000]
    learners:
      [search, pef, pc, flop, flop-restarts, andrey-xges, andrey-xges-base, andrey-boss, andrey-pc,
       causal-learn-pc, pgmpy-hill-climbing]
    seconds: 240 # of processor time: over 50 times what search takes, on a slow core too
  robustness:
    variables: 1000
    seeds: 3
    conditions: # harder graphs and samples
      [plain, degree3, degree4, degree5, degree6, hubs, weak, ownpast, skewed, rescaled, few, long]
    violations: [lags, factors, together] # of the assumptions, each in one long sequence
    steps: 4000 # of that sequence
    networks: # on which the default should find what --no-auto finds
      [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
    distortions: # what measured columns are like. PCMCI+ runs too, on the first seed alone
      kinds: [skew, spikes, codes, drift, steps, counts, volatility, tails]
      variables: 100
      steps: 2000
      seeds: 3
    seconds: 200 # of processor time, for one run on a violation or one of PCMCI+
  scaling:
    network: alarm
    variables: [100, 300, 1000, 3000, 10000]
    threads_at: 1000 # variables, with a class, with empty cells, and in speed.networks
    repetitions: 3 # of speed.networks
    threads: [1, 2, 4, 8, 16, 32, 64, 96] # at the most variables, as far as the machine has them
  wide: { network: alarm, variables: [30000, 100000], transitions: 2000, threads: 2 }
  base_learners: { networks: [asia, child], variables: 40, seeds: 2 }
  speed: # with beam_speed, shapes, unlabelled.hmm_steps and the last three keys of scaling
    networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
    words: { networks: [alarm, child, hailfinder], variables: 100 }
    public: true # learn from each table of real_data and curves.lorenz96, and run the jobs on them
    panel: [480, 40, 20] # runs, steps and variables
    small: [300, 5] # the rows and variables of a job's inputs
    large: [5000, 100]
    costly: [2000, 30] # in place of large, for the jobs that do more for each cell
    repetitions: 3
    jobs: # of benchmarks/speed/jobs.py
      [learn, learn-words, learn-class, learn-regimes, learn-curves, learn-empty, fit, decode,
       decode-class, decode-empty, decode-season, decode-online, forecast, forecast-class,
       forecast-runs, forecast-backtest, forecast-curves, monitor, monitor-empty, monitor-online,
       simulate, save, load, read, read-dates, forecasting.ETTh1.learn, forecasting.ETTh1.forecast,
       occupancy.office.decode, tennessee-eastman.01.monitor]
    first_calls:
      [forecasting.ETTh1.learn, learn-words, learn-class, learn-regimes, learn-curves, learn-empty,
       fit, decode-season, decode-online, forecast-class, forecast-curves, monitor-empty, simulate]
  beam_speed: { samples: 100000, repetitions: 5, steps: 1000000 }
  shapes: { steps: 30000, gap: 3000, repetitions: 3 }
  monitoring:
    variables: 1000
    trials: 200
    effects: { rows: [150, 1000], simulations: 50 } # for each of five small systems
  unlabelled:
    variables: [30, 500] # with three regimes; the smallest also has a single one
    rows: 5000
    seeds: 3
    single_seeds: 20
    hmm_steps: 100000
  categorical:
    seeds: 1
    # Each learner runs on each network, in both `kinds` of table unless one is named. A peer is
    # stopped after `seconds` of processor time, 60 by default. Slow ones get few instances.
    trials:
      - variables: 100
        learners: [search, true-order]
        networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
      - variables: 1000
        learners: [search, true-order]
        networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
      - { variables: 100, learners: [learn], networks: [alarm] }
      - { variables: 1000, learners: [learn], networks: [alarm], kinds: [categorical] }
      - variables: 100
        learners: [pyagrum-tabu-bic, pyagrum-tabu-bdeu]
        networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, survey]
      - { variables: 100, learners: [pyagrum-tabu-bic], networks: [pigs] } # 441 variables
      - { variables: 100, learners: [pyagrum-miic], networks: [alarm, asia, child], kinds: [mixed] }
      - variables: 100
        learners: [pyagrum-miic, pgmpy-hill-climbing]
        networks: [alarm]
        kinds: [categorical]
      - variables: 1000
        learners: [pyagrum-tabu-bic]
        networks: [alarm]
        kinds: [categorical]
        seconds: 120
      - variables: 20 # a size at which pgmpy finishes
        learners: [search, pgmpy-hill-climbing]
        networks: [child]
        seconds: 90
  curves:
    rows: 2000
    sizes: # one instance for each network, with a seed of its own; [] leaves the table out
      - { variables: 100, networks: [child, hailfinder, mildew] }
      - { variables: 1000, networks: [alarm] }
    linear: [gaussian, skewed] # the noises of data whose links are all lines; also uniform
    lorenz96: [F_10_T_250, F_10_T_1000, F_40_T_250, F_40_T_1000] # fetched as real_data says
    systems: # beside PCMCI+, with all three `tests` unless some are named; `seed` is 0 by default
      - { kind: additive, variables: 5, rows: 400 }
      - { kind: additive, variables: 10, rows: 500, tests: [parcorr, gpdc] }
      - { kind: product, variables: 5, rows: 400 }
      - { kind: variance, variables: 5, rows: 400 }
    seconds: 240 # a peer's limit of processor time, for one system
  real_data:
    folder: null # holds the files of sources.csv, or TWOSLICE_DATA does; then none is downloaded
    address: https://raw.githubusercontent.com # of repository/commit/path; null forbids downloads
    finance: ["20_1A", "20_1B", "40_1_3"]
    netsim: [1, 2, 3, 5, 6, 8, 19]
    networks: ["100_1", "100_2"] # of DREAM4: genes and number
    rivers: true
    mocap6: true
    tennessee_eastman: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11] # faults
    skab: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] # runs
    forecasting: [ETTh1, exchange_rate, bikes]
    statsmodels: [co2, elnino, sunspots] # series to forecast, which come with that package
    fred_md: true # forecasts and recessions
    servers: [omi-1, omi-2, omi-3, omi-4, omi-5, omi-6, machine-1-6, machine-2-1, machine-3-3]
    activities: ["86_01", "86_02", "86_08", "86_11"] # recordings
    resamples: 200
    seconds: 120 # a peer's limit of processor time, for one file at one setting
