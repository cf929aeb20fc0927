"""Expectation maximisation.

`loop` is the one accelerated loop, which `regimes` runs too. The rest fits a given model's numbers:
`expectation` and `maximisation` are the two steps, and `runs` starts and compares the climbs.
"""
