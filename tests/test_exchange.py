from dataclasses import replace

import networkx
import numpy as np
import pandas as pd
import pytest
from naive.models import random_document
from support.helpers import chain_table, model_of

import twoslice

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


def test_a_graph_survives_graphml(tmp_path):
    learned = twoslice.learn(chain_table().rename(columns={"b": "<b>"}))
    networkx.write_graphml(twoslice.to_networkx(learned), tmp_path / "graph.graphml")
    with pytest.raises(twoslice.InputError, match="not a Model"):
        twoslice.to_networkx(learned.model)
    graph = networkx.read_graphml(tmp_path / "graph.graphml")
    assert (set(graph.edges), "d" in graph) == ({("a[t-1]", "<b>"), ("<b>", "c")}, True)
    assert (
        graph.edges["<b>", "c"]["weight"] == learned.edges.weight[learned.edges.lag == 0].iloc[-1]
    )


def test_pgmpy_gives_a_discrete_models_probabilities():
    from pgmpy.inference import VariableElimination

    model = model_of(random_document(np.random.default_rng(0), (3, 2), 0, density=0.8))
    steps = twoslice.decode(model, pd.DataFrame({"d1": ["s1", None, "s0"]})).steps
    engine = VariableElimination(twoslice.to_pgmpy(model, 3))
    theirs = engine.query(["d0[1]"], {"d1[0]": "s1", "d1[2]": "s0"}, show_progress=False)
    np.testing.assert_allclose(steps.filter(like="p_d0").iloc[1], theirs.values)


def test_pgmpy_gives_a_gaussian_models_moments():
    model = model_of(random_document(np.random.default_rng(0), (), 3, density=0.8))
    steps = twoslice.decode(model, pd.DataFrame({"c2": [np.nan] * 3})).steps
    network = twoslice.to_pgmpy(model, 3)
    mean, covariance = network.to_joint_gaussian()
    place = list(networkx.topological_sort(network)).index("c1[2]")
    assert (steps.mean_c1[2], steps.sd_c1[2] ** 2) == pytest.approx(
        (mean[place], covariance[place, place])
    )


def test_a_dynamic_network_from_pgmpy_decodes_the_umbrella_world():
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DynamicBayesianNetwork

    network = DynamicBayesianNetwork([(("rain", 0), ("umbrella", 0)), (("rain", 0), ("rain", 1))])
    network.add_cpds(
        TabularCPD(("rain", 0), 2, [[0.5], [0.5]]),
        TabularCPD(("rain", 1), 2, [[0.7, 0.3], [0.3, 0.7]], [("rain", 0)], [2]),
        TabularCPD(("umbrella", 0), 2, [[0.8, 0.1], [0.2, 0.9]], [("rain", 0)], [2]),
    )
    model = twoslice.from_pgmpy(network, "rain", ["umbrella"])
    steps = twoslice.decode(model, pd.DataFrame({"umbrella": [1, 1, 0, 1, 1]})).steps
    # Russell and Norvig's values.
    np.testing.assert_allclose(steps.p_rain_1, [0.8673, 0.8204, 0.3075, 0.8204, 0.8673], atol=1e-4)


def weather_from_pgmpy(states):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DynamicBayesianNetwork

    before, after = ("sky", 0), ("sky", 1)
    network = DynamicBayesianNetwork([(before, after)])
    names = {after: ["dry", "wet"], before: states}
    network.add_cpds(
        TabularCPD(before, 2, [[0.2], [0.8]], state_names={before: ["wet", "dry"]}),
        TabularCPD(after, 2, [[0.4, 0.9], [0.6, 0.1]], [before], [2], names),
    )
    return twoslice.from_pgmpy(network, "sky")


def test_each_of_pgmpys_tables_has_its_own_order_of_states():
    model = weather_from_pgmpy(["wet", "dry"])
    unknown = pd.DataFrame({"time": [0, 1], "sky": None})
    steps = twoslice.decode(model, unknown, known_labels=True).steps
    np.testing.assert_allclose(steps.p_sky_wet, [0.2, 0.2 * 0.6 + 0.8 * 0.1])
    with pytest.raises(twoslice.InputError, match="has only its class"):
        twoslice.decode(model, unknown)
    with pytest.raises(twoslice.InputError, match="'sky' has the states"):
        weather_from_pgmpy(["rainy", "dry"])


def test_a_hybrid_model_is_refused():
    with pytest.raises(twoslice.InputError, match="all discrete or all continuous"):
        twoslice.to_pgmpy(model_of(random_document(np.random.default_rng(0))), 2)


@pytest.mark.parametrize(("third", "accepted"), [(0.333, True), (0.3, False)])
def test_probabilities_that_pgmpy_accepts_are_normalised(third, accepted):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DynamicBayesianNetwork

    network = DynamicBayesianNetwork([(("die", 0), ("die", 1))])
    network.add_cpds(
        TabularCPD(("die", 0), 3, [[third]] * 3),
        TabularCPD(("die", 1), 3, [[third] * 3] * 3, [("die", 0)], [3]),
    )
    if not accepted:
        with pytest.raises(twoslice.InputError, match=r"sum to 0\.9, not 1"):
            twoslice.from_pgmpy(network, "die")
        return
    table = pd.DataFrame({"die": ["0", "2"]})
    decoded = twoslice.decode(twoslice.from_pgmpy(network, "die"), table, known_labels=True)
    assert decoded.sequences.log_evidence.item() == pytest.approx(np.log(1 / 9))


def test_pgmpy_takes_discrete_lags_that_reach_before_the_first_step():
    from pgmpy.inference import VariableElimination

    document = random_document(np.random.default_rng(1), (2, 3), 0, 0.7, False, lags=(1, 2, 3))
    model = model_of(document)
    steps = twoslice.decode(model, pd.DataFrame({"d1": [None, "s2", None, "s0"]})).steps
    engine = VariableElimination(twoslice.to_pgmpy(model, 4))
    theirs = engine.query(["d0[2]"], {"d1[1]": "s2", "d1[3]": "s0"}, show_progress=False)
    np.testing.assert_allclose(steps.filter(like="p_d0").iloc[2], theirs.values)


def test_pgmpy_takes_lags_a_variance_of_0_and_a_baseline():
    document = random_document(np.random.default_rng(0), (), 3, lags=(1, 3), noiseless=["c0"])
    baseline = {"trend": {"c0": 2}, "waves": [{"period": 3, "cosine": {"c1": 1, "c2": -4}}]}
    model = model_of(document | {"baseline": baseline})
    steps = twoslice.decode(model, pd.DataFrame({"c2": [np.nan] * 5})).steps
    network = twoslice.to_pgmpy(model, 5)
    mean, covariance = network.to_joint_gaussian()
    for place, node in enumerate(networkx.topological_sort(network)):
        moments = steps.loc[int(node[3]), [f"mean_{node[:2]}", f"sd_{node[:2]}"]] ** [1, 2]
        assert moments.tolist() == pytest.approx([mean[place], covariance[place, place]], abs=1e-6)


def test_graphs_show_lags_and_leave_out_hidden_variables():
    learned = twoslice.learn(chain_table())
    edges = learned.edges[learned.edges.graph == "transition"]
    edges = pd.concat([edges, edges[edges.lag == 1].assign(lag=24)])
    model = replace(learned.model, continuous=(*learned.model.continuous, "factor_1"))
    edges = edges.assign(error=0.5, agreement=np.nan)
    graph = twoslice.to_networkx(drawn := replace(learned, model=model, edges=edges))
    assert set(graph) == {*"abcd", "a[t-1]", "a[t-24]"}
    assert {"error", "agreement"} & set(graph.edges["a[t-24]", "b"]) == {"error"}
    texts = {text.get_text() for text in drawn.plot().axes[0].texts}
    assert {text for text in texts if "lag" not in text} == {*"abcd"}
    assert any(text.startswith("lag 24: ") for text in texts)
