"""Scoring each step of a sequence against a model of normal running.

`residuals` standardises the readings during beam's forward pass, `charts` turns those into each
variable's blame, and `watch` runs the two over a whole sequence or over its next step alike.
"""
