runs:
- {commit: unknown, processor: AMD EPYC, cores: 2}
config:
  benchmarks:
    wide:
      network: alarm
      variables: [30000, 100000]
      transitions: 2000
      threads: 2
