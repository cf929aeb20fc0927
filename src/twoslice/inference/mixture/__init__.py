"""The method `beam`, which decodes at any length.

Given the discrete history, the continuous variables are a Kalman filter. The forward pass follows
a mixture of such filters: `filtering` extends each by every discrete value of the next step, and
`merging` joins the branches that are alike. The steps' merges form a `lattice`, which the backward
pass walks for the marginals (`smoothing`) and for the best class sequence (`hypotheses`).
"""
