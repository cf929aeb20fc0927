"""Predicting the steps after a filtered one.

A linear model needs only its impulse `responses`. A switching one takes `mixtures`: beam's forward
pass with no readings. `predictor` chooses between them.
"""
