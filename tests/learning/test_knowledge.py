import numpy as np
import pandas as pd
import pytest
from support.helpers import chain_table, told, transition_edges

import twoslice
from twoslice import InputError
from twoslice_experiments.structure.instances import generate

TABLE = chain_table()
METHODS = ["search", "pef", "pc"]


def rules(*lines):
    return pd.DataFrame(
        [line.split() for line in lines], columns=["rule", "source", "target", "lag"]
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(6))
def test_rules_that_agree_hold_in_both_graphs_and_the_model(method, seed, tmp_path):
    rng, values = np.random.default_rng(seed), generate("healthcare", seed, 14, 300, 4).values
    names = [f"x{index}" for index in rng.permutation(14)]
    required = {
        (names[a], names[b], int(rng.integers(2)))
        for a, b in np.sort(rng.choice(14, (5, 2), replace=False))
    }
    forbidden = {
        (a, b, lag) for a in names for b in names for lag in (0, 1) if rng.random() < 0.4
    } - required
    known = rules(
        *(f"require {a} {b} {lag}" for a, b, lag in required),
        *(f"forbid {a} {b} {lag}" for a, b, lag in forbidden),
    )
    with told():  # a forbidden link that is real looks like a hidden cause
        learned = twoslice.learn(values, method=method, knowledge=known, stability=0)
    for graph, edges in learned.edges.groupby("graph"):
        found = {(edge.source, edge.target, edge.lag): edge.oriented for edge in edges.itertuples()}
        assert not forbidden & set(found)
        assert all(found[edge] for edge in required if graph == "transition" or not edge[2])
    assert not forbidden & set(learned.candidates.iloc[:, :3].itertuples(index=False, name=None))
    learned.model.save(tmp_path / "model.yaml")
    assert twoslice.load_model(tmp_path / "model.yaml") == learned.model  # which refuses a cycle


@pytest.mark.parametrize("method", METHODS)
def test_a_pair_never_tested_makes_no_collider(method):
    values = np.random.default_rng(0).standard_normal((500, 2, 3)).cumsum(axis=2)
    edges = twoslice.learn(
        values, method=method, knowledge=rules("forbid x0 x2 *", "forbid x2 x0 *")
    ).edges
    assert len(edges) == 4
    assert not edges.oriented.any()


@pytest.mark.parametrize("method", ["search", "pc"])  # fusion can miss it with no rule too
@pytest.mark.parametrize("lag", [0, 1])
@pytest.mark.parametrize("confounded", [False, True])
def test_a_collider_of_a_forbidden_pair_keeps_its_direction(method, lag, confounded):
    values = np.random.default_rng(0).standard_normal((3000, 2, 4))
    cause, other, effect, common = np.moveaxis(values, 2, 0)
    cause += confounded * common
    other[:, 1] += confounded * common[:, 1 - lag]
    effect[:, 1] += cause[:, 1 - lag] + other[:, 1]
    known = rules(f"forbid x0 x1 {lag}", f"forbid x1 x0 {lag}")
    edges = twoslice.learn(values, method=method, knowledge=known).edges
    causes = edges.query("graph == 'transition' and target == 'x2' and oriented")
    assert set(zip(causes.source, causes.lag, strict=True)) == {("x0", lag), ("x1", 0)}


@pytest.mark.parametrize("method", METHODS)
def test_a_star_is_any_variable(method, tmp_path):
    (tmp_path / "rules.csv").write_text(
        "\ufeffRule;Source;Target;Lag\r\nForbid;*;*;0\r\nrequire;d;*;1\r\n"
    )
    with told():
        learned = twoslice.learn(TABLE, method=method, knowledge=tmp_path / "rules.csv")
    assert transition_edges(learned) - {("a", "c", 1)} == {("a", "b", 1)} | {
        ("d", name, 1) for name in "abcd"
    }


def test_rules_say_what_the_class_changes():
    table = TABLE.assign(k=TABLE.d > 0)
    with told():
        learned = twoslice.learn(
            table, class_column="k", knowledge=rules("forbid k d 0", "require k a 0")
        )
    assert {edge for edge in transition_edges(learned) if edge[0] == "k"} == {("k", "a", 0)}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["require a b 0", "require b c 0", "require c a 0"], "form a cycle"),
        (["require a b 1", "forbid * b *"], "row 0 requires.*row 1 forbids"),
        (["forbid a B 0"], "'target', row 0.*did you mean 'b'"),
        (["ban a b 0"], "neither forbid nor require"),
        (["forbid a b -1"], "not a whole number from 0 up"),
        (["require a a 0"], "its own parent"),
    ],
)
def test_faulty_rules_are_refused(lines, message):
    with pytest.raises(InputError, match=message):
        twoslice.learn(TABLE, knowledge=rules(*lines))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["search", "causal-learn-pc"])
def test_rules_hold_whatever_the_base_learner(name):
    values = np.random.default_rng(0).standard_normal((100, 5, 12))
    values[:, 1:, 1] += values[:, :-1, 0]
    learned = twoslice.learn(
        values, method="pef", base_learner=name, knowledge=rules("forbid x0 x1 1")
    )
    assert ("x0", "x1", 1) not in transition_edges(learned)


@pytest.mark.parametrize(
    ("value", "rule"),
    [
        (5.0, "require flat b 1"),
        (5.0, "require b flat 0"),
        ("same", "require b flat 1"),
        ("same", "require flat word 0"),
    ],
)
def test_a_required_edge_at_a_constant_is_left_out_and_named(value, rule):
    words = np.random.default_rng(0).choice(["on", "off"], len(TABLE))
    table = TABLE.assign(flat=value, word=words)
    with told() as messages:
        learned = twoslice.learn(table, knowledge=rules(rule, "require d a 1"))
    assert transition_edges(learned) == {("a", "b", 1), ("b", "c", 0), ("d", "a", 1)}
    assert sum("required edges at 'flat' are left out" in text for text in messages) == 1


def test_a_constant_gets_no_required_edge_between_sequences():
    table = chain_table(10, 60).eval("flat = 5.0\nage = sequence * 3 % 7")
    with told():
        learned = twoslice.learn(
            table, knowledge=rules("require age flat 0"), driver="age", levels=True
        )
    assert "flat" not in {*learned.edges.target}
