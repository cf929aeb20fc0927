"""Graphs and models to and from networkx and pgmpy, which are imported only here."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from twoslice.api.learn import Learned
from twoslice.errors import InputError, check_choice, check_count, listing
from twoslice.model.conditional import SUM_TOLERANCE, Parent
from twoslice.model.file import load_model
from twoslice.model.model import Model, check_model, visible_variables

ATTRIBUTES = ("lag", "oriented", "weight", "strength")
OPTIONAL_ATTRIBUTES = ("error", "agreement")  # an edge has these only where they are filled
PGMPY_TOLERANCE = 0.01 + 1e-5  # on a sum of probabilities


def to_networkx(learned: Learned, graph: str = "transition") -> Any:
    """Convert a learned graph to networkx.

    Args:
        learned: The result of `learn`.
        graph: "transition" for the graph of every step but the first, or "initial" for the first's.

    Returns:
        A `DiGraph` with a node for each variable, and one such as `x[t-2]` for each lagged parent.
        Each edge has the filled cells of its row in `learned.edges`, such as `lag` and `weight`.
        Hidden variables, such as factors, are left out.

    Example:
        >>> import twoslice
        >>> graph = twoslice.to_networkx(twoslice.learn("examples/macrodata.csv"))
        >>> graph.edges["inflation[t-1]", "inflation"]["lag"]
        1
    """
    import networkx

    if not isinstance(learned, Learned):
        raise InputError(f"expected the result of twoslice.learn, not a {type(learned).__name__}")
    check_choice("graph", graph, ("initial", "transition"))
    result = networkx.DiGraph()
    result.add_nodes_from(visible_variables(learned.model))
    for edge in learned.edges[learned.edges.graph == graph].to_dict("records"):
        ends = str(Parent(edge["source"], edge["lag"])), edge["target"]
        attributes = {key: edge[key] for key in ATTRIBUTES}
        attributes |= {key: edge[key] for key in OPTIONAL_ATTRIBUTES if pd.notna(edge.get(key))}
        result.add_edge(*ends, **attributes)
    return result


def to_pgmpy(model: Model, steps: int) -> Any:
    """Unroll a model over time, into a pgmpy network.

    Args:
        model: Its variables must be all discrete or all continuous, as pgmpy cannot mix the two.
        steps: How many time steps the network covers.

    Returns:
        A `DiscreteBayesianNetwork` or a `LinearGaussianBayesianNetwork`, whose node for x at the
        first step is `x[0]`. Trends and seasons are in the intercepts, from their origin on.

    Example:
        >>> import twoslice
        >>> model = twoslice.learn("examples/macrodata.csv").model
        >>> twoslice.to_pgmpy(model, steps=3).has_edge("inflation[1]", "inflation[2]")
        True
    """
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    check_model(model)
    check_count("steps", steps)
    if model.discrete and model.continuous:
        raise InputError("pgmpy takes a model whose variables are all discrete or all continuous")
    scales = model.scales_of(model.variables)
    if scaled := [model.variables[column] for column, scale in scales if scale.kind != "linear"]:
        raise InputError(
            f"pgmpy cannot express the scales of {listing(scaled)}; learn the model with "
            "auto=False, and no scale="
        )
    if model.curved:
        raise InputError(
            f"pgmpy cannot express the curves of {listing(model.curved)}; learn the model with "
            "curves=False, or auto=False"
        )
    network = DiscreteBayesianNetwork() if model.discrete else LinearGaussianBayesianNetwork()
    baseline = model.baseline_at(np.arange(steps, dtype=float), model.variables)
    shifts = dict(zip(product(range(steps), model.variables), baseline.flat, strict=True))
    for step, name in product(range(steps), model.variables):
        conditional, node = model.conditional(name, initial=not step), f"{name}[{step}]"
        # Lags that reach before the first step all read that step, and so become one parent.
        cells = [(max(step - each.lag, 0), each.name) for each in conditional.parents]
        distinct = list(dict.fromkeys(cells))
        places = list(map(distinct.index, cells))
        parents = {f"{variable}[{time}]": variable for time, variable in distinct}
        network.add_node(node)
        network.add_edges_from((parent, node) for parent in parents)
        if model.discrete:
            variables = {node: name} | parents
            states = {key: list(model.discrete[variable]) for key, variable in variables.items()}
            sizes = list(map(len, states.values()))
            shape = [*(sizes[1 + at] for at in places), sizes[0]]
            table = np.reshape(conditional.probability_table(), shape)
            table = table[tuple(np.indices(sizes[1:])[places])].reshape(-1, sizes[0]).T
            network.add_cpds(TabularCPD(node, sizes[0], table, list(parents), sizes[1:], states))
        else:
            intercept, weights, variance = conditional.regression()
            slopes = np.bincount(np.array(places, int), weights)
            inherited = slopes @ [shifts[cell] for cell in distinct]
            beta = [intercept + shifts[step, name] - inherited, *slopes]
            network.add_cpds(LinearGaussianCPD(node, beta, variance**0.5, list(parents)))
    return network


def from_pgmpy(
    network: Any, class_variable: str | None = None, observed: Iterable[str] = ()
) -> Model:
    """Make a model from pgmpy's discrete `DynamicBayesianNetwork`.

    Args:
        network: A variable with no probability table in its slice 1 keeps that of slice 0.
        class_variable: The variable whose most probable sequence `decode` finds, if any.
        observed: The variables that `simulate` writes beside the class.

    Returns:
        A model with the same probabilities. The names of variables and states become text.

    Example:
        >>> import twoslice
        >>> from pgmpy.factors.discrete import TabularCPD
        >>> from pgmpy.models import DynamicBayesianNetwork
        >>> network = DynamicBayesianNetwork([(("rain", 0), ("rain", 1))])
        >>> network.add_cpds(TabularCPD(("rain", 0), 2, [[0.7], [0.3]]))
        >>> twoslice.from_pgmpy(network, class_variable="rain").discrete["rain"]
        ('0', '1')
    """
    from pgmpy.models import DynamicBayesianNetwork

    if not isinstance(network, DynamicBayesianNetwork):
        raise InputError(f"expected a DynamicBayesianNetwork, not a {type(network).__name__}")
    tables = sorted(network.cpds, key=lambda table: -table.variable[1])
    states = {
        str(each.variable[0]): list(map(str, each.state_names[each.variable])) for each in tables
    }
    initial, later = (
        {
            str(each.variable[0]): list(_rows(each, states))
            for each in tables
            if each.variable[1] == step
        }
        for step in (0, 1)
    )
    document = {"format": 1, "observed": list(map(str, observed)), "discrete": states} | {
        "class": "" if class_variable is None else str(class_variable),
        "initial": initial,
        "transition": initial | later,
    }
    return load_model(document)


def _rows(table: Any, states: dict[str, list[str]]) -> Iterator[dict[str, Any]]:
    parents = [Parent(str(node[0]), table.variable[1] - node[1]) for node in table.variables[1:]]
    for parent in parents:
        if parent.name not in states:
            raise InputError(f"{parent.name!r} has no table")
    # Each table has its own order of states.
    orders = [list(map(str, table.state_names[node])) for node in table.variables]
    for node, names in zip(table.variables, orders, strict=True):
        if sorted(names) != sorted(known := states[str(node[0])]):
            raise InputError(f"{node[0]!r} has the states {known} in one table, {names} in another")
    order = [orders[0].index(state) for state in states[str(table.variable[0])]]
    for given, column in zip(product(*orders[1:]), table.get_values()[order].T, strict=True):
        # pgmpy accepts rounded probabilities, such as 0.333 three times. A model file does not.
        rounded = SUM_TOLERANCE < abs(column.sum() - 1) <= PGMPY_TOLERANCE
        yield {
            "given": dict(zip(map(str, parents), given, strict=True)),
            "probabilities": (column / column.sum() if rounded else column).tolist(),
        }
