"""A Gaussian variable given its continuous parents."""

from twoslice.compute import Floats, Ints, inner_kernel, unsigned


@inner_kernel
def residual(
    values: Floats, base: int, variable: int, intercept: float, weights: Floats, offsets: Ints
) -> float:
    """The variable's value, less what its regression on its parents predicts.

    `values` holds the steps end to end, and the variable's step begins at `base`. A parent lies at
    its offset from there, which is negative for one in an earlier step.
    """
    predicted = intercept
    for parent in range(len(offsets)):
        predicted += weights[parent] * values[unsigned(base + offsets[parent])]
    return values[unsigned(base + variable)] - predicted
