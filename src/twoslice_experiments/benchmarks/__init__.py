"""Experiments beyond the papers.

Each module but `tables`, `figures`, `real` and the helpers has `run(case, settings)`, which is
one job.
"""
