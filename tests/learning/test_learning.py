import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from naive.regression import partial_correlation
from scipy.stats import chi2
from support.helpers import chain_table, told, transition_edges

import twoslice
from twoslice import InputError

TRUE = {("a", "b", 1), ("b", "c", 0)}
TABLE = chain_table()


@pytest.fixture(params=["search", "pef", "pc"])
def learn(request):
    def run(data, **options):
        with told() as messages:
            learned = twoslice.learn(data, method=request.param, **options)
        return learned, "\n".join(messages)

    return run


def test_edges_have_weights_strengths_and_directions(learn):
    learned, messages = learn(TABLE)
    assert (messages, learned.transitions, learned.model.variables) == ("", 900, tuple("abcd"))
    initial, across, within = learned.edges.itertuples()
    assert (initial.graph, {initial.source, initial.target}) == ("initial", {"b", "c"})
    assert (initial.oriented, across.oriented, within.oriented) == (False, True, True)
    assert transition_edges(learned) == TRUE
    later = TABLE[TABLE.time > 0]
    assert within.weight == pytest.approx(np.polyfit(later.b, later.c, 1)[0])
    assert within.strength == pytest.approx(-partial_correlation(later.to_numpy(), 3, 4, []))


def test_an_array_is_a_table(learn):
    learned, _ = learn(TABLE[list("abcd")].to_numpy().reshape(300, 4, 4))
    assert transition_edges(learned) == {("x0", "x1", 1), ("x1", "x2", 0)}


def test_order_of_rows_and_columns_and_threads_change_no_bit(learn):
    ragged = TABLE[TABLE.time <= TABLE.sequence % 5]
    shuffled = ragged.sample(frac=1, random_state=0).iloc[:, ::-1]
    expected = learn(ragged, threads=1)[0].edges
    pd.testing.assert_frame_equal(learn(shuffled, threads=3)[0].edges, expected, check_exact=True)


def test_weights_are_in_the_users_units(learn):
    plain, scaled = (learn(t)[0].edges for t in (TABLE, TABLE.eval("a = a * 1000\nc = c + 1e6")))
    units = np.where(plain.source == "a", 1000, 1)
    expected = plain.assign(weight=plain.weight / units, error=plain.error / units)
    pd.testing.assert_frame_equal(scaled, expected)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (0.1, "constant or empty: 'e'"),
        ([0.1] * 1199 + [5], "constant or empty: 'e'"),
        (range(1200), "their own past fixes them: 'e'"),
    ],
)
def test_a_useless_column_is_named_and_changes_nothing(learn, column, message):
    learned, messages = learn(TABLE.assign(e=column))
    assert message in messages
    assert "e" in learned.model.variables
    pd.testing.assert_frame_equal(learned.edges, learn(TABLE)[0].edges)


def test_no_transition_spans_two_sequences(learn):
    values = np.random.default_rng(0).standard_normal((200, 2, 2))
    values[1:, 0, 1] = values[:-1, -1, 0]
    assert learn(values)[0].edges.empty


def test_one_long_sequence_has_no_initial_graph(learn):
    learned, messages = learn(chain_table(1, 1000).drop(columns=["sequence", "time"]))
    assert "Initial graph: not learned" in learned.summary
    assert not messages
    assert transition_edges(learned) == TRUE
    assert len(learned.edges) == 2
    decoded = twoslice.decode(learned.model, twoslice.simulate(learned.model, 5))
    assert np.isfinite(decoded.sequences.log_evidence.item())


def test_the_summary_admits_a_required_edge_in_an_unlearned_initial_graph():
    rules = pd.DataFrame([{"rule": "require", "source": "a", "target": "d", "lag": 0}])
    summary = twoslice.learn(chain_table(1, 200), knowledge=rules).summary
    assert "not 1; it has only the required edges." in summary


def test_gaps_are_counted_and_jitter_is_none(learn):
    seconds = 60 * np.arange(600) + np.arange(600) % 2 + 3600 * (np.arange(600) // 200)
    table = chain_table(1, 600)[list("abcd")].assign(at=pd.to_datetime(seconds, unit="s"))
    learned, messages = learn(table)
    assert learned.transitions == 597
    assert "there are 2" in messages


def test_many_variables_and_few_steps_end_with_a_warning(learn):
    learned, messages = learn(np.random.default_rng(0).standard_normal((1, 10, 1300)))
    assert "9 transitions can show little" in messages
    assert np.isfinite(learned.edges[["weight", "strength"]]).all().all()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (TABLE.assign(note=["fine", *TABLE.a[1:]]), {}, "'note', row 0: 'fine' is not a.*ignore="),
        (TABLE.assign(a=TABLE.a.mask(TABLE.index == 7, np.inf)), {}, "'a', row 7: 'inf'"),
        (TABLE.assign(a=1e200 * TABLE.a), {}, "'a' are too large"),
        (TABLE.rename(columns={"a": "b[t-1]"}), {}, "another meaning"),
        (TABLE.assign(a=1, b=1, c=1, d=1), {}, "no column varies"),
        (TABLE, {"class_column": "a"}, "2 to 100 different labels, and has 1,200"),
        (TABLE, {"class_column": "time"}, "is the sequence, the time, or ignored"),
        (TABLE.head(12), {"stability": 5}, "stability= takes 20 or more"),
        (TABLE.assign(time=TABLE.time.clip(1)), {}, "row 0 and row 1 have the same time"),
        (TABLE.head(4), {}, "5 or more pairs"),
        (TABLE[["time"]], {}, "no column of values"),
        (np.zeros(5), {}, "shape"),
        (TABLE, {"ignore": "A"}, "did you mean 'a'"),
        (TABLE, {"threads": 0}, "threads="),
    ],
)
def test_bad_input_names_its_cause(learn, data, options, message):
    with pytest.raises(InputError, match=message):
        learn(data, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ges"}, "method= must be one of"),
        ({"alpha": 0.1}, "method='search' does not use alpha="),
        ({"base_learner": "search"}, "does not use base_learner="),
        ({"method": "pef", "base_learner": "search", "alpha": 0.1}, "does not use alpha="),
        ({"method": "pc", "fusion_alpha": 0.1}, "does not use fusion_alpha="),
        ({"method": "pef", "alpha": 5}, "alpha= must be a number between"),
        ({"method": "pef", "max_tests": 0.5}, "max_tests="),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        twoslice.learn(TABLE, **options)


def test_noise_gives_an_empty_graph_and_says_so():
    learned = twoslice.learn(np.random.default_rng(0).standard_normal((100, 6, 10)))
    assert learned.edges.empty
    assert "No variable is linked to another. The best rejected" in learned.summary
    expected = 145 * chi2.sf(np.log(500 * 20**2), 1)
    assert float(re.search("expect (.*) by chance", learned.summary)[1]) == pytest.approx(
        expected, rel=0.05
    )


def test_a_size_that_cannot_fit_is_refused_with_the_figure(monkeypatch):
    monkeypatch.setattr("twoslice.compute.memory.free_memory", lambda: 2**30)
    with pytest.raises(InputError, match=r"need about 1.9 GiB of memory, and 1.0 GiB is free"):
        twoslice.learn(np.zeros((1, 10, 10_000)))


@pytest.mark.parametrize(
    "name", ["search", "causal-learn-pc", "causal-learn-ges", "pgmpy-hill-climbing"]
)
@pytest.mark.filterwarnings("ignore")
def test_other_base_learners(name):
    assert transition_edges(twoslice.learn(TABLE, method="pef", base_learner=name)) == TRUE


CLIMB = """
import numpy as np
from twoslice.structure.correlations import correlate
from twoslice.structure.pef.base_learners import estimate_with

values = np.random.default_rng(2).normal(size=(200, 5))
for column in range(1, 5):
    values[:, column] += values[:, column - 1] + column % 2 * values[:, column - 2]
print(estimate_with("pgmpy-hill-climbing", correlate(values), 0.05, 0).pattern)
"""


def test_hill_climbing_breaks_ties_alike_in_every_process():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", CLIMB], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first.startswith(b"Pdag(5")
    assert first == second


def test_a_spent_budget_is_reported():
    with pytest.warns(twoslice.ResultWarning, match="raise max_tests="):
        assert not twoslice.learn(TABLE, method="pc", max_tests=1).complete


@pytest.mark.parametrize(
    ("file", "variables", "transitions"),
    [
        ("dream4/insilico_size100_1_timeseries.tsv", 100, 200),
        ("occupancy/datatraining.txt", 6, 8142),
        ("tennessee-eastman/d00_te.dat", 52, 959),
    ],
)
def test_public_files_are_read_as_they_are(learn, public_data, file, variables, transitions):
    learned, messages = learn(public_data / file, auto=False)
    assert (len(learned.model.variables), learned.transitions) == (variables, transitions)
    assert len(learned.edges) >= 5
    assert np.isfinite(learned.edges[["weight", "strength"]]).all().all()
    assert messages.count("is a linear function of") == 2 * file.startswith("tennessee")
