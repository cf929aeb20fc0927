runs:
- {commit: bdf4bf297513b1fcf4435c2adeb59f8e298ac213, finished: '2027-01-04T13:24:53+00:00', processor: AMD
    EPYC, cores: 2, logical_processors: 2, memory_mb: 25276, system: Linux x86_64, versions: 'python 3.11.7,
    snakemake 9.27.2, numba 0.68.1, numpy 2.4.6, scipy 1.17.1, pandas 3.1.2, matplotlib 3.11.2, seaborn
    0.13.2, andrey-core 0.10.0, causal-learn 0.1.4.8, dcor 0.7, flopsearch 0.3.0, hmmlearn 0.3.3, pgmpy
    1.1.2, pyagrum 3.3.1, statsmodels 0.15.0, tigramite 5.2.10.1'}
config:
  benchmarks:
    scaling:
      network: alarm
      variables: [100, 300, 1000, 3000, 10000]
      threads_at: 1000
      threads: [1, 2, 4, 8, 16, 32, 64, 96]
      repetitions: 3
    beam_speed: {samples: 100000, repetitions: 5, steps: 1000000}
    shapes: {steps: 30000, gap: 3000, repetitions: 3}
    speed:
      networks: [alarm, asia, cancer, child, earthquake, hailfinder, healthcare, mildew, pigs, survey]
      words:
        networks: [alarm, child, hailfinder]
        variables: 100
      public: true
      panel: [480, 40, 20]
      small: [300, 5]
      large: [5000, 100]
      costly: [2000, 30]
      repetitions: 3
      jobs: [learn, learn-words, learn-class, learn-regimes, learn-curves, learn-empty, fit, decode, decode-class,
        decode-empty, decode-season, decode-online, forecast, forecast-class, forecast-runs, forecast-backtest,
        forecast-curves, monitor, monitor-empty, monitor-online, simulate, save, load, read, read-dates,
        forecasting.ETTh1.learn, forecasting.ETTh1.forecast, occupancy.office.decode, tennessee-eastman.01.monitor]
      first_calls: [forecasting.ETTh1.learn, learn-words, learn-class, learn-regimes, learn-curves, learn-empty,
        fit, decode-season, decode-online, forecast-class, forecast-curves, monitor-empty, simulate]
    unlabelled:
      variables: [30, 500]
      rows: 5000
      seeds: 3
      single_seeds: 20
      hmm_steps: 100000
