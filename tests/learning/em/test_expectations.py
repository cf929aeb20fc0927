"""The E-step against enumeration."""

import numpy as np
import pytest
from naive.expectations import expected_sums
from naive.models import random_document, random_evidence
from support.helpers import array_of, model_of

from twoslice.inference.mixture.budget import make_budget
from twoslice.learning.em.steps import Passes
from twoslice.model.network import compile_model

KINDS = {
    "a Kalman filter": ({"discrete": ()}, 6, 0.5),
    "hidden variables of both kinds": ({"discrete": (2, 2), "continuous": 2}, 3, 0.5),
    "a class that is no plain chain": ({"discrete": (2, 2), "chain": False}, 3, 0.7),
    "lags": ({"discrete": (2,), "continuous": 2, "lags": (1, 3)}, 5, 0.6),
    "only the class hidden": ({"discrete": (3,)}, 4, 1),
    "only the class hidden, with lags": ({"discrete": (2, 2), "lags": (1, 2)}, 5, 1),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_the_expected_sums_are_those_of_enumeration(kind, seed):
    (options, steps, share), rng = KINDS[kind], np.random.default_rng(seed)
    model = model_of(random_document(rng, **options))
    document = {"discrete": {}} | model.to_dict()
    evidence = random_evidence(rng, document, steps, share)
    network, centres = compile_model(model), rng.normal(size=len(model.variables))
    passes = Passes(network, [array_of(model, evidence)], threads=1)
    found = passes.expect(make_budget(network, 1000), centres)
    wanted = expected_sums(document, evidence, dict(zip(model.variables, centres, strict=True)))
    rows = [
        (part, name, index)
        for part in ("initial", "transition")
        for name in model.variables
        for index in range(len(document[part][name]))
    ]
    for row, counts, products in zip(rows, found.sums.counts, found.sums.products, strict=True):
        if row not in wanted:
            assert not np.append(counts, products).any()
        elif (expected := wanted[row]).ndim == 1:
            np.testing.assert_allclose(counts[: len(expected)], expected, atol=1e-8)
        else:
            lower = np.tril(products[: len(expected), : len(expected)])
            np.testing.assert_allclose(lower, np.tril(expected), atol=1e-8)
