"""EM's expected sums, by writing out the whole joint for each value of its discrete part."""

import numpy as np
from scipy.stats import multivariate_normal

from naive.enumeration import cell, gaussian, histories, readings, row_of


def expected_sums(document, evidence, centres):
    """By slice, variable and row: the states' counts, or the products of (1, value, parents)."""
    steps, values = len(evidence), readings(document, evidence)
    seen, sums, total = ~np.isnan(values), {}, 0
    shifts = np.repeat([centres[name] for name in document["continuous"]], steps)
    for history, prior in histories(document, evidence):
        mean, covariance = gaussian(document, steps, history)
        among = covariance[np.ix_(seen, seen)]
        weight = prior * multivariate_normal.pdf(values[seen], mean[seen], among)
        gain = covariance[:, seen] @ np.linalg.inv(among)
        mean = np.append(mean + gain @ (values - mean)[seen] - shifts, 1)
        moments = np.outer(mean, mean) + np.pad(covariance - gain @ covariance[seen], (0, 1))
        total += weight
        for step in range(steps):
            part = "transition" if step else "initial"
            for name, rows in document[part].items():
                row = row_of(document, name, step, history)
                if states := document["discrete"].get(name):
                    term = np.array([state == history[name, step] for state in states])
                else:
                    cells = [cell(parent, step) for parent in (name, *row.get("weights", {}))]
                    places = [-1, *(document["continuous"].index(v) * steps + t for v, t in cells)]
                    term = moments[np.ix_(places, places)]
                key = part, name, next(i for i, other in enumerate(rows) if other is row)
                sums[key] = sums.get(key, 0) + weight * term
    return {key: each / total for key, each in sums.items()}
