"""Predicting the steps after a filtered one.

`origins` filters the past. From there, a linear model needs only its impulse `responses`. A
switching one takes `mixtures`: beam's branching and merging, around the `propagation` of each
branch's moments. `predictor` chooses between them.
"""
