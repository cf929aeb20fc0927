# The names that release 0.2.0's manual gives.

functions:
  Decoded.plot:
    positional: [variables]
    keywords: [sequence]
  Forecast.plot:
    positional: [variables]
    keywords: [sequence]
  Learned.plot:
    positional: [variables]
    keywords: []
  Model.to_dict:
    positional: []
    keywords: []
  Model.save:
    positional: [path]
    keywords: []
  Monitored.plot:
    positional: [variables]
    keywords: [sequence]
  OnlineDecoder:
    positional: [model]
    keywords: [effort, known_labels]
  OnlineDecoder.step:
    positional: [readings]
    keywords: []
  OnlineMonitor:
    positional: [model]
    keywords: [normal, false_alarms, known_labels, sequence, time, ignore, even, encoding, threads,
      seed]
  OnlineMonitor.step:
    positional: [readings]
    keywords: []
  decode:
    positional: [model, data]
    keywords: [method, effort, online, known_labels, belief, group, samples, sequence, time,
      ignore, even, encoding, threads, seed]
  effects:
    positional: [model, source, steps]
    keywords: []
  fit:
    positional: [model, data]
    keywords: [fix, restarts, sequence, time, ignore, even, encoding, threads, seed]
  forecast:
    positional: [model, data, steps]
    keywords: [plan, coverage, backtest, known_labels, sequence, time, ignore, even, encoding,
      threads, seed]
  from_pgmpy:
    positional: [network, class_variable, observed]
    keywords: []
  learn:
    positional: [data]
    keywords: [method, class_column, knowledge, auto, lags, factors, trend, period, levels,
      driver, categorical, min_strength, regimes, stability, alpha, fusion_alpha, base_learner,
      max_tests, sequence, time, ignore, even, encoding, threads, seed]
  load_model:
    positional: [path]
    keywords: []
  monitor:
    positional: [model, data]
    keywords: [normal, false_alarms, known_labels, sequence, time, ignore, even, encoding, threads,
      seed]
  score_path:
    positional: [model, one_sequence, labels]
    keywords: [effort, sequence, time, ignore, even, encoding]
  simulate:
    positional: [model, length, sequences]
    keywords: [seed]
  to_networkx:
    positional: [learned, graph]
    keywords: []
  to_pgmpy:
    positional: [model, steps]
    keywords: []

flags:
  learn: [--out, --method, --class, --knowledge, --auto, --lags, --factors, --trend, --no-trend,
    --period, --levels, --no-levels, --driver, --categorical, --min-strength, --regimes, --stability,
    --alpha, --fusion-alpha, --base-learner, --max-tests, --plot, --sequence, --time, --ignore,
    --even, --encoding, --threads, --seed]
  fit: [--out, --fix, --restarts, --sequence, --time, --ignore, --even, --encoding, --threads,
    --seed]
  decode: [--out, --method, --effort, --online, --known-labels, --belief, --group, --samples,
    --plot, --plot-sequence, --sequence, --time, --ignore, --even, --encoding, --threads, --seed]
  forecast: [--steps, --out, --plan, --coverage, --backtest, --known-labels, --plot, --plot-sequence,
    --sequence, --time, --ignore, --even, --encoding, --threads, --seed]
  monitor: [--out, --normal, --false-alarms, --known-labels, --plot, --plot-sequence, --sequence,
    --time, --ignore, --even, --encoding, --threads, --seed]
  simulate: [--length, --out, --sequences, --seed]
  examples: []

# A command, and the columns of each table that it writes. Other files have none.
outputs:
  learn examples/macrodata.csv --factors 1 --stability 2:
    edges.csv: [graph, source, target, lag, oriented, weight, strength, error, agreement]
    candidates.csv: [source, target, lag, score, stability]
    factors.csv: [factor, target, lag, weight]
    model.yaml:
    graph.png:
  fit examples/season.yaml season.csv:
    history.csv: [restart, iteration, log_evidence]
    model.yaml:
  decode examples/season.yaml season.csv:
    steps.csv: [sequence, time, season, p_season_winter, mean_temperature, sd_temperature]
    sequences.csv: [sequence, steps, log_joint, log_evidence, exact, status, effective_samples]
    steps.png:
  forecast examples/season.yaml season.csv --steps 2 --backtest 3:
    steps.csv: [sequence, time, ahead, p_season_winter, mean_temperature, sd_temperature,
      lower_temperature, upper_temperature]
    backtest.csv: [variable, ahead, error, persistence_error, coverage]
    steps.png:
  monitor examples/season.yaml season.csv --normal season.csv:
    steps.csv: [sequence, time, log_likelihood, score, alarm, suspect]
    residuals.csv: [sequence, time, temperature_sensor, humidity_sensor]
    alarms.csv: [sequence, start, end, peak, suspect_1, suspect_2, suspect_3, rests_on]
    steps.png:

attributes:
  Learned: [edges, candidates, factors, model, summary, options, transitions, accuracy, complete]
  Fitted: [model, log_evidence, converged, history]
  Decoded: [steps, sequences, accuracy]
  Forecast: [steps, backtest, samples]
  Monitored: [steps, residuals, alarms, limit]
  OnlineMonitor: [limit]

workflow:
  files: [config/paper.yaml, config/quick.yaml, config/smoke.yaml, envs/environment.yaml,
    workflow/profiles/cores32/config.yaml, workflow/profiles/cores96/config.yaml,
    workflow/profiles/slurm/config.yaml]
  targets: [all, benchmarks, peers, robustness, scaling, wide, beam_speed, shapes, monitoring,
    unlabelled, categorical, real_data]
  outputs: [findings.md, provenance.yaml, real_runs.csv]
  tables: [structure_learners, decoding_models, wide_table, parallelism_table, shapes_table,
    monitoring_table, categorical_table, categorical_networks, regimes_table, em_table, em_speed,
    real_links, real_files, real_dream4, real_occupancy, real_mocap6, real_forecasts,
    real_tennessee_eastman, real_skab]
