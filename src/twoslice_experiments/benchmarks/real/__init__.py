"""Public data with known answers. `ours`, `peers` and `occupancy` each have a job's `run`."""
