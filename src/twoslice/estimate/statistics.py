"""Fitted regressions as a model."""

from twoslice.data.labels import Labels
from twoslice.estimate.classes import Chain
from twoslice.estimate.regressions import SHARED, Lines
from twoslice.model.model import Categorical, Conditional, Gaussian, Model, Parent

Part = tuple[list[str], Lines]


def assemble(
    initial: list[Part], transition: list[Part], labels: Labels | None, chain: Chain | None
) -> Model:
    """Each slice comes in parts, which together cover the readings."""
    column = labels.column if labels else None
    first, later = (
        {name: each for part in parts for name, each in _conditionals(*part, column).items()}
        for parts in (initial, transition)
    )
    names = tuple(sorted(later))
    if labels and chain:
        first[labels.column] = Conditional((), (), (Categorical(tuple(chain.first.tolist())),))
        rows = tuple(Categorical(tuple(row)) for row in chain.transitions.tolist())
        later[labels.column] = Conditional((Parent(labels.column, 1),), (), rows)
    discrete = {labels.column: labels.states} if labels else {}
    return Model(column, names, discrete, names, (first, later))


def _conditionals(names: list[str], lines: Lines, column: str | None) -> dict[str, Conditional]:
    starts, weights = lines.starts.tolist(), lines.weights.tolist()
    intercepts, variances = lines.intercepts.T.tolist(), lines.variances.T.tolist()
    parents = [Parent(names[source], int(source < 0)) for source in lines.sources.tolist()]
    conditionals = {}
    for node, (name, kind) in enumerate(zip(names, lines.kinds.tolist(), strict=True)):
        edges = slice(starts[node], starts[node + 1])
        given = () if column is None or kind == SHARED else (Parent(column, 0),)
        rows = tuple(
            Gaussian(intercepts[node][label], tuple(weights[label][edges]), variances[node][label])
            for label in range(len(weights) if given else 1)
        )
        conditionals[name] = Conditional(given, tuple(parents[edges]), rows)
    return conditionals
