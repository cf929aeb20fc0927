"""Predicting the steps after a filtered one.

`origins` filters the past, or the spans of it that are within reach. From there, a linear
model needs only its impulse `responses`. A switching one takes `mixtures`: the same filter, with no
readings. One with many discrete variables takes `samples`. `predictor` chooses among them.
"""
