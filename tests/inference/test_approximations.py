from itertools import pairwise, product
from unittest.mock import patch

import naive.decoding
import numpy as np
import pytest
from naive.enumeration import lower_bound, posterior
from naive.models import random_document, random_evidence
from support.helpers import array_of, frame_of, model_of

import twoslice
from twoslice.compute.draws import new_key
from twoslice.inference.exact import exact_beliefs
from twoslice.inference.kalman import new_rounding_log
from twoslice.inference.paper import importance, variational
from twoslice.inference.paper.grouped import partitions
from twoslice.inference.paper.importance import importance_beliefs
from twoslice.inference.posterior import marginal_starts
from twoslice.model.network import compile_model
from twoslice.model.sampling import draw_sequences, sample_forward, survivors
from twoslice_experiments.decoding.trials import paper_decoder, paper_model, warm_up


def case(seed, steps, discrete=(3, 2), continuous=2, **options):
    rng = np.random.default_rng(seed)
    document = random_document(rng, discrete, continuous, **options)
    return document, random_evidence(rng, document, steps), model_of(document)


def with_all_marginals(network):
    return network, marginal_starts(network, np.ones(len(network.states), dtype=bool))


def sampled(network, samples, evidence, bounds):
    rng = np.random.default_rng(0)
    return importance_beliefs(*with_all_marginals(network), samples, rng, 1, evidence, [bounds])[0]


def ascend(*problem):
    """The posterior by mean field, and the lower bound after each sweep."""
    sweep, histories = variational._sweep, []

    def watched(*arguments):
        histories.append(sweep(*arguments))
        return histories[0]

    with patch.object(variational, "_sweep", watched):
        return variational.variational_beliefs(*problem), histories[0]


def path_of(model, evidence, **options):
    return tuple(twoslice.decode(model, frame_of(model, evidence), **options).steps.d0)


def test_partitions_shift_their_blocks():
    assert [p.tolist() for p in partitions(7, 3)] == [[0, 3, 6, 7], [0, 1, 4, 7], [0, 2, 5, 7]]
    assert [p.tolist() for p in partitions(3, 5)] == [[0, 3]]


@pytest.mark.parametrize("seed", range(12))
def test_both_decoders_are_the_papers_given_exact_beliefs(seed):
    classes, steps = [(2, 6), (3, 4)][seed % 2]
    document, evidence, model = case(seed, steps, (classes,), density=0.8)
    paths = posterior(document, evidence).paths
    for group in range(1, steps + 2):
        scores = paths if group >= steps else naive.decoding.grouped_scores(paths, group)
        found = path_of(model, evidence, method="grouped", belief="exact", group=group)
        assert scores[found] == pytest.approx(max(scores.values()), rel=1e-9)
    iterative = path_of(model, evidence, method="iterative", belief="exact")
    assert iterative == naive.decoding.iterative(paths)


@pytest.mark.parametrize("seed", range(4))
def test_importance_sampling_converges_to_the_exact_beliefs(seed):
    _, evidence, model = case(seed, 4, chain=seed % 2)
    network, problem = compile_model(model), (array_of(model, evidence), np.array([0, 1, 4]))
    exact = exact_beliefs(
        network, new_rounding_log(network), with_all_marginals(network)[1], *problem
    )
    few, many = (sampled(network, samples, *problem) for samples in (200, 2_000_000))
    assert abs(many.blocks - exact.blocks).max() < abs(few.blocks - exact.blocks).max() / 10
    np.testing.assert_allclose(many.blocks, exact.blocks, atol=0.005)
    np.testing.assert_allclose(many.marginals, exact.marginals, atol=0.03)
    assert many.log_evidence == pytest.approx(exact.log_evidence, abs=0.02)


@pytest.mark.parametrize("name", ["season", "finances"])
@pytest.mark.parametrize("units", [1, 1e-30])  # small ones make densities far above 1
def test_giving_up_on_samples_changes_no_belief(name, units, monkeypatch):
    network = compile_model(paper_model(name))
    network = network._replace(
        intercepts=network.intercepts * units,
        deviations=network.deviations * units,
        log_peaks=network.log_peaks - np.log(units),
    )
    (evidence,) = draw_sequences(network, 60, 1, np.random.default_rng(1))
    evidence[1:, :-2] = evidence[::7, -1] = np.nan
    values, numbers = np.empty((evidence.size, 5000)), np.arange(5000)
    log_weights = sample_forward(
        network,
        evidence,
        slice(0, len(evidence)),
        new_key(np.random.default_rng(0)),
        numbers,
        values,
    )
    weights = np.exp(log_weights - log_weights.max())

    left, weigh = [], importance._weigh

    def watched(network, evidence, key, cuts, floors, best):
        left.extend(survivors(network, evidence, key, np.arange(*cuts), floors + best)[0])
        return weigh(network, evidence, key, cuts, floors, best)

    monkeypatch.setattr(importance, "_weigh", watched)
    beliefs = sampled(network, 5000, evidence, np.arange(61))
    pilot = numbers < 5000 // importance.PILOT_SHARE
    assert pilot.sum() < len(left) < 1000
    negligible = log_weights < log_weights[pilot].max() + np.log(1e-18)
    assert left == numbers[~negligible | pilot].tolist()
    classes = values[network.target :: len(network.states)]
    np.testing.assert_allclose(beliefs.blocks[:, 1], classes @ weights / weights.sum(), atol=1e-12)
    assert beliefs.log_evidence == pytest.approx(np.logaddexp.reduce(log_weights) - np.log(5000))


@pytest.mark.parametrize("steps", [4, 100])  # on short sequences most samples matter
@pytest.mark.parametrize("name", ["season", "finances"])
def test_sampling_gives_the_same_bits_on_any_number_of_threads(name, steps, monkeypatch):
    monkeypatch.setattr(importance, "ROUND", 7000)
    network = compile_model(paper_model(name))
    (evidence,) = draw_sequences(network, steps, 1, np.random.default_rng(2))
    evidence[:, :-2] = np.nan

    def on(threads):
        problem = *with_all_marginals(network), 14_001, np.random.default_rng(0), threads
        found = importance_beliefs(*problem, evidence, partitions(steps, 3))
        return [
            (each.marginals.tobytes(), each.blocks.tobytes(), each.log_evidence) for each in found
        ]

    assert on(1) == on(2) == on(7) == on(32)
    assert len({log_evidence for *_, log_evidence in on(1)}) == 3


@pytest.mark.parametrize("samples", [1, 40, 5000])
def test_a_reading_far_out_leaves_the_best_sample(samples):
    network = compile_model(paper_model("season"))
    (evidence,) = draw_sequences(network, 5, 1, np.random.default_rng(2))
    evidence[:, :-2], evidence[2, -1] = np.nan, 1e30
    assert -np.inf < sampled(network, samples, evidence, np.arange(6)).log_evidence < -1e50


def test_the_warm_up_loads_the_kernel_that_joins_pieces(monkeypatch):
    calls = []
    monkeypatch.setattr(importance, "add_average", lambda *_: calls.append(1))
    warm_up([paper_decoder("grouped", "is", 1, 10)])
    assert calls


def test_without_evidence_every_sample_is_effective():
    _, _, model = case(0, 3)
    beliefs = sampled(compile_model(model), 100_003, array_of(model, [{}] * 3), np.arange(4))
    assert beliefs.effective_samples == pytest.approx(100_003, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_mean_field_ends_at_a_maximum_of_the_plain_bound(seed):
    document, evidence, model = case(seed, 3, (2, 2), density=0.7)
    bounds = np.array([[0, 1, 2, 3], [0, 2, 3], [0, 3]][seed % 3])
    problem = *with_all_marginals(compile_model(model)), array_of(model, evidence), bounds
    beliefs, reported = ascend(*problem)
    cells = beliefs.marginals.reshape(3, -1, 2)  # every variable here has two entries
    states = document["discrete"]["d0"]
    factors = {
        tuple(("d0", t) for t in range(a, b)): dict(
            zip(product(states, repeat=b - a), p, strict=False)
        )
        for (a, b), p in zip(pairwise(bounds), beliefs.blocks, strict=True)
    } | {(("d1", t),): dict(zip(product(states), cells[t, 1], strict=True)) for t in range(3)}
    means, variances = cells[:, 2:].T.reshape(2, -1)
    bound = lower_bound(document, evidence, factors, means, variances)
    assert reported[-1] == pytest.approx(bound)
    assert bound <= posterior(document, evidence).log_evidence

    for power in (0.9, 1.1):
        moved = means + (power - 1) * (variances > 0)
        tempered = {
            keys: {
                key: p**power / sum(q**power for q in factor.values()) for key, p in factor.items()
            }
            for keys, factor in factors.items()
        }
        for changed in ((tempered, means, variances), (factors, moved, variances * power)):
            assert lower_bound(document, evidence, *changed) < bound


@pytest.mark.parametrize("name", ["season", "finances"])
@pytest.mark.parametrize("group", [1, 3])
def test_the_bound_never_falls(name, group):
    model = paper_model(name)
    network, seen = compile_model(model), np.isin(model.variables, model.observed)
    for values in draw_sequences(network, 30, 5, np.random.default_rng(0)):
        evidence = np.where(seen, values, np.nan)
        _, bounds = ascend(*with_all_marginals(network), evidence, partitions(30, group)[-1])
        assert len(bounds) > 2
        assert (np.diff(bounds) >= -1e-10 * abs(bounds[1:])).all()
