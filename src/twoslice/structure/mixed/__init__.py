"""Choosing parents in a table with categorical columns: what `stepwise` does for numbers.

A categorical variable's family is fitted by `counts`, and a numeric one's by regressions
`by_state`. `scoring` makes a score of either, and `selection` minimises it, through a `memo`.
"""
