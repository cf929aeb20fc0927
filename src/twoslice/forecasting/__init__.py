"""Predicting the steps after a filtered one.

`origins` filters the past, or the `stretches` of it that are within reach. From there, a linear
model needs only its impulse `responses`. A switching one takes `mixtures`: beam's branching and
merging, around the `propagation` of each branch's moments. One with many discrete variables takes
`samples`. `predictor` chooses among them.
"""
