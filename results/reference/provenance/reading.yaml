runs:
- {commit: unknown, processor: AMD EPYC, cores: 2}
config:
  benchmarks:
    reading: {rows: 100000, columns: 30, repetitions: 9}
