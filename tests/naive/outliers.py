"""Readings that no row of their conditional explains, from the model and its decoded steps."""

import math


def outliers(model, table, steps, far):
    """The distance of each, by (step, name). `steps` has the hidden variables' posteriors."""

    def known(name, step):
        """A value, and its deviation."""
        if name in table and not math.isnan(table[name][step]):
            return table[name][step], 0
        return steps[f"mean_{name}"][step], steps[f"sd_{name}"][step]

    def distance(name, step, inputs, row):
        parents = [known(parent, max(step - lag, 0)) for parent, lag in inputs]
        pairs = list(zip(row.weights, parents, strict=True))
        error = table[name][step] - row.intercept - sum(w * mean for w, (mean, _) in pairs)
        return abs(error) / (math.sqrt(row.variance) + sum(abs(w) * sd for w, (_, sd) in pairs))

    def outlying(name, step):
        """Its distance, or 0 if it is no outlier."""
        if name not in table or math.isnan(table[name][step]):
            return 0
        _, inputs, rows, _ = model._slices[min(step, 1)][name]
        least = min(distance(name, step, inputs, row) for row in rows)
        if least <= far or any(outlying(parent, max(step - lag, 0)) for parent, lag in inputs):
            return 0
        return least

    cells = [(step, name) for step in range(len(table)) for name in model.continuous]
    return {(step, name): found for step, name in cells if (found := outlying(name, step))}
