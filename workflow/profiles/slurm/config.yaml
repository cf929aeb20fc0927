# A Slurm cluster. docs/cluster.md says what to adapt.
executor: slurm
jobs: 200
cores: 32 # of one node: the most that a timing job or a group asks for
resources:
  mem_mb: 56000 # of one node
  real_cores: 100000 # in place of the submitting machine's, as Slurm hands out the cores
keep-going: true
latency-wait: 60

default-resources:
  slurm_extra: "'--hint=nomultithread'" # every trial is timed, so it gets whole cores
set-resources:
  time_decoding: &alone
    slurm_extra: "'--exclusive --hint=nomultithread'"
    real_cores: 1000 # in place of all: each has a node to itself, so several can run at once
  time_structure: *alone
  run_benchmark_alone: *alone
  learn_structure: &beside_others
    real_cores: 100 # on several threads it would claim all, but Slurm keeps its cores free
  learn_with: *beside_others

# Jobs of a few seconds go in together.
groups:
  decode_long: decode_long
  learn_with: learn_with
  score_short: scores
  score_long: scores
  draw_model: drawings
  tabulate: reports
  plot: reports
group-components:
  decode_long: 10
  learn_with: 10
  scores: 10
  drawings: 10
  reports: 30
