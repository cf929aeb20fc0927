# Every table and figure at full size, from fewer runs.
name: quick

structure:
  seeds: 1
  max_tests: 3000000000

decoding:
  short: { repetitions: 10 }
  long: { repetitions: 2 }
  speed: { repetitions: 2 }

benchmarks:
  base_learners: { variables: 20, seeds: 1 }
