"""The beam method, by the quickest route that a sequence allows."""

import math

import numpy as np

from twoslice.api.steps import Columns
from twoslice.compute import Bools, Floats, Ints
from twoslice.errors import option
from twoslice.inference.beliefs import Solution
from twoslice.inference.chain import decode_chain, is_plain_chain
from twoslice.inference.exact import is_quick, label
from twoslice.inference.exact import log_joint as exact_log_joint
from twoslice.inference.methods import Decoder
from twoslice.inference.mixture.lattice import (
    filter_steps,
    log_likelihood,
    smooth,
    starting_mixture,
)
from twoslice.inference.mixture.plan import Plan, is_within_reach
from twoslice.model.network import NO_CLASS, class_count

# Where following every history takes a few milliseconds, there is no reason to merge any.
QUICK_WORK = 2e6
SLIGHT = 0.01  # nats


def decode_beam(plan: Plan, evidence: Floats, shown: Bools, columns: Columns) -> Solution:
    network = plan.network
    only_class = len(columns.names) == class_count(network)
    if only_class and shown.all() and is_plain_chain(network, evidence):
        return decode_chain(network, evidence)
    if is_quick(network, evidence, QUICK_WORK):
        answer = Decoder("exact").decode(network, evidence, np.random.default_rng(0), shown=shown)
        posteriors = columns.from_cells(answer.cells)
        found = Solution(answer.path, posteriors, math.nan, answer.log_evidence, True)
    else:
        found = smooth(plan, evidence, shown, columns.starts, len(columns.names))
    if network.target == NO_CLASS:
        return found._replace(log_joint=found.log_evidence)
    joint = log_joint(plan, evidence, np.where(shown, found.path, np.nan))
    return _with_joint(found, joint)


def _with_joint(found: Solution, joint: float) -> Solution:
    """The evidence is at least as probable as any path with it.

    The two come from separate passes, which merge differently. Where they contradict each other,
    `log_evidence` is raised to `log_joint`, and the user is told of more than a slight change.
    """
    found = found._replace(log_joint=joint)
    if joint > found.log_evidence + SLIGHT:
        doubt = (
            f"merging put log_evidence more than {SLIGHT} below log_joint, so it was raised to "
            f"log_joint; raise {option('effort')}"
        )
        found = found._replace(exact=False, doubts=(doubt,))
    return found._replace(log_evidence=max(found.log_evidence, joint))


def decode_online(plan: Plan, evidence: Floats, columns: Columns) -> Solution:
    posteriors = np.zeros((len(evidence), len(columns.names)))
    start = starting_mixture(plan)
    _, total, whole = filter_steps(plan, evidence, 0, start, columns.starts, posteriors)
    path = np.zeros(len(evidence), np.int64)
    if plan.network.target != NO_CLASS:
        path = posteriors[:, : class_count(plan.network)].argmax(axis=1)
    return Solution(path, posteriors, math.nan, total, whole)


def log_joint(plan: Plan, evidence: Floats, path: Ints | Floats) -> float:
    """log p(path, evidence), or NaN if it is out of reach. A class of NaN is summed out."""
    labelled = label(plan.network, evidence, path)
    if is_quick(plan.network, labelled, QUICK_WORK):
        return exact_log_joint(plan.network, evidence, path)
    return log_likelihood(plan, labelled) if is_within_reach(plan, labelled) else math.nan
