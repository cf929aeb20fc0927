# The topics of each target. All but the first are beyond the papers, and need the extra `peers`.
targets:
  all: [structure, ordinary, bases, decoding, softening, speedup]
  peers: [peers]
  robustness: [robustness]
  speed: [speed, hidden, parallelism]
  beam_speed: [hidden]
  shapes: [hidden]
  scaling: [scaling, parallelism, fitting]
  wide: [wide]
  monitoring: [monitoring, effects]
  unlabelled: [regimes, em, hidden]
  categorical: [categorical]
  curves: [curves]
  real_data: [real]

# The tables and figures that are made from the runs of another topic than their own.
sources:
  structure_ordinary: ordinary
  structure_threads: speedup
  structure_speedup: speedup
  decoding_speed: speedup
  decoding_speed_finances: speedup
  decoding_fig6: speedup
  decoding_fig6_finances: speedup
  decoding_softening: softening
  speed_decoding: hidden
  shapes_table: hidden
  em_speed: hidden

# Every table and figure, with its title in the report. A name begins with its topic.
# A table's caption is computed with the table.
tables:
  structure_table1: "Table 1: instance sizes"
  structure_table2: "Table 2: accuracy and run time"
  structure_headline: The headline percentages
  structure_tests: Independence tests and clusters
  structure_ordinary: PEF with a base learner of ordinary speed
  structure_threads: The values of the speed-up figure
  structure_learners: search, and other learners
  structure_ablation: Ablation
  bases_table: PEF with other base learners
  decoding_table1: "Table 1: season, short sequences"
  decoding_table2: "Table 2: finances, short sequences"
  decoding_table3: "Table 3: long sequences"
  decoding_table4: "Table 4: run times"
  decoding_speed: The values of Fig. 6
  decoding_speed_finances: The values of Fig. 6 for finances
  decoding_gap: The gap to the best known path
  decoding_models: Every model, short sequences
  decoding_softening: What hurts IS on season
  peers_table: Peers
  robustness_table: Data that break the assumptions
  robustness_conditions: Harder graphs and samples
  robustness_clean: The default on the paper's networks
  scaling_table: Scaling with size
  wide_table: Very wide tables
  fitting_table: A class, and empty cells
  speed_jobs: "Speed: every job"
  speed_growth: "Speed: ten times the size"
  speed_first_calls: "Speed: first calls"
  speed_networks: "Speed: learn on the paper's networks"
  speed_words: "Speed: learn from words and numbers"
  speed_real: "Speed: learn from public data"
  speed_decoding: "Speed: decode beside hmmlearn and IS"
  em_speed: "Speed: fit beside hmmlearn"
  shapes_table: "Speed: awkward shapes of input"
  parallelism_table: "Speed: many cores"
  monitoring_table: Blame for a simulated fault
  effects_table: The bands of effects
  regimes_table: Finding simulated regimes
  em_table: "fit from poor starts"
  categorical_table: Categorical and mixed tables
  categorical_networks: Categorical and mixed tables, run by run
  curves_table: Links that bend
  curves_lorenz96: "Links that bend: Lorenz-96"
  curves_peers: "Links that bend: beside PCMCI+"
  real_links: Public data with known links
  real_files: Public data, file by file
  real_dream4: DREAM4
  real_occupancy: Office occupancy
  real_mocap6: "Regimes: motion capture"
  real_recessions: "Regimes: recessions"
  real_activities: "Regimes: activities"
  real_forecasts: Forecasts of public data
  real_tennessee_eastman: "Faults: Tennessee Eastman"
  real_skab: "Faults: SKAB"
  real_servers: "Faults: servers"

figures:
  structure_accuracy_time:
    title: Accuracy against time
    caption: >-
      Each method's mean F1 and run time on each network. Hollow points are the paper's, timed on a
      96-core server; its time-out scores 0 at one day. In F1 Arr, the unoriented edges of pc-plain and
      pc are misses; the others return a DAG.
  structure_speedup:
    title: Speed-up on several threads
    caption: >-
      Markers are measured, with 95% intervals, on the machine that timed the most threads. Dashed
      lines are bounds, from an ideal schedule of pieces that were timed on one core.
  decoding_fig6:
    title: "Fig. 6: run time against cores"
    caption: IS on each number of threads, beside VMP on one. Markers and bounds are as for paper 1.
  decoding_fig6_finances:
    title: Fig. 6 for finances
    caption: The same grid on the finances model, which the paper calls similar and does not show.
  decoding_gap_time:
    title: The gap against time
    caption: How much less probable each method's path is than the best known, and what it costs.
  peers_accuracy_time:
    title: "Peers: accuracy against time"
    caption: Each learner on the same data and one thread. The table says why any is missing.
  scaling_time_memory:
    title: "Scaling: time and memory"
    caption: A whole learn --no-auto on one thread, as the number of variables grows.
