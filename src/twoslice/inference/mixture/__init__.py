"""Decoding at any length.

Given the discrete history, the continuous variables are a Kalman filter. The forward pass follows
a mixture of such filters: `branching` extends each by every discrete value of the next step, and
`merging` joins the branches that are alike. That leaves a lattice. The backward pass walks it once
for the posteriors (`smoothing`) and for the best class sequence (`hypotheses`).
"""
