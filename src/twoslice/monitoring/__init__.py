"""Scoring each step of a sequence against a model of normal running.

`residuals` standardises the readings during beam's forward pass, `walks` gives them back a fault
that a random walk has absorbed, and `charts` turns them into each variable's blame. `watch` runs
the three over a whole sequence or over its next step alike.
"""
