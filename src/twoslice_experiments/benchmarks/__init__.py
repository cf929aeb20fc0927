"""Experiments beyond the papers.

Each module but `tables`, `figures`, `real`, `speed` and the helpers has `run(case, settings)`,
which is one job.
"""
