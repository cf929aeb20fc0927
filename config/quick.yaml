# Every table and figure at the papers' sizes, from a few of their cases and fewer runs.
name: quick

structure:
  networks: [alarm, child]
  seeds: 1
  speed: { networks: [asia], threads: [1, 2], repetitions: 2 }
  ordinary: { networks: [asia], variables: [20], seeds: 2 }

decoding:
  groups: [1, 4]
  short: { repetitions: 4 }
  long:
    lengths: [{ steps: 50, samples: 20000 }, { steps: 200, samples: 100000 }]
    repetitions: 2
  speed: { threads: [1, 2, 8], repetitions: 2 }

benchmarks:
  base_learners: { networks: [asia], variables: 12, seeds: 1 }
