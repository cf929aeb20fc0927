"""Expectation maximisation.

`loop` is the one accelerated loop, which `regimes` runs too. The rest fits a given model's
parameters: `fixing` says which are free, `steps` has the E-step and the M-step, `runs` starts and
compares the runs of EM, and `table` checks what goes in and what comes out.
"""
