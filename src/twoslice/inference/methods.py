"""The one place that chooses how a sequence is decoded, and how its path is scored.

Preparing a short sequence for the kernel takes far longer than enumerating it. So those that hide
the same cells are prepared once, as a *batch*. Each answer has the bits that it would have alone.
"""

import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.errors import option
from twoslice.inference.chain import decode_chain, is_chain, may_screen, screen_changes
from twoslice.inference.conflicts import first_impossible
from twoslice.inference.exact import enumerate_alike, exact_beliefs, is_quick, log_joint, with_path
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.mixture.budget import BeamBudget, Screen, is_within_reach
from twoslice.inference.mixture.fading import with_fading
from twoslice.inference.mixture.lattice import filter_sequence, gap_boundaries, smooth
from twoslice.inference.paper.grouped import (
    BeliefUpdate,
    decode_grouped,
    decode_iterative,
    each_in_turn,
)
from twoslice.inference.paper.importance import importance_beliefs
from twoslice.inference.paper.variational import variational_beliefs
from twoslice.inference.posterior import (
    IMPOSSIBLE,
    LOG_UNIT,
    TOTAL,
    Posterior,
    UndecodableError,
    hidden_variables,
    marginal_starts,
)
from twoslice.model.network import NO_CLASS, Network, bends_unseen, class_count, is_noiseless

# Where following every history takes a few milliseconds, there is no reason to merge any.
QUICK_WORK = 2e6
SLIGHT = 0.01  # nats
MOST_SEQUENCES = 128  # in a batch, which leaves batches for several threads
MOST_NUMBERS = 2**16  # in a batch's evidence and joints


class Decoder(NamedTuple):
    method: str  # beam, exact, grouped or iterative
    belief: str = "exact"  # exact, is or vmp. Unless the method is beam, it sets limits and scoring
    group: int = 1
    samples: int = 0
    online: bool = False
    path_only: bool = False  # for timing a method alone: no checks, score or further marginals

    def group_for(self, steps: int) -> int:
        """The exact method, and beam where it enumerates, are the grouped one with one block."""
        return steps if self.method in ("exact", "beam") else min(self.group, steps)


def decode_sequence(
    decoder: Decoder,
    budget: BeamBudget,
    evidence: Floats,
    rng: np.random.Generator,
    threads: int = 1,
    shown: Bools | None = None,
    hidden: Bools | None = None,
) -> Posterior:
    """Raises `UndecodableError` if the sequence has no answer. `hidden` is of the shown steps."""
    network, steps, beam = budget.network, len(evidence), decoder.method == "beam"
    shown = np.ones(steps, dtype=bool) if shown is None else shown
    hidden = hidden_variables(np.isnan(evidence)[shown]) if hidden is None else hidden
    starts = marginal_starts(network, np.zeros_like(hidden) if decoder.path_only else hidden)
    budget = budget.watching_precision()._replace(starts=starts)
    # Samplers and mean field would miss what is impossible.
    if not beam and not decoder.path_only and first_impossible(network, evidence):
        raise UndecodableError(IMPOSSIBLE)
    updates: dict[str, BeliefUpdate] = {
        "exact": each_in_turn(partial(exact_beliefs, network, budget.rounding_log, starts)),
        "is": partial(importance_beliefs, network, starts, decoder.samples, rng, threads),
        "vmp": each_in_turn(partial(variational_beliefs, network, starts)),
    }
    update = updates[decoder.belief]

    gaps = evidence[np.flatnonzero(~shown)]
    if beam and np.isnan(gaps).all() and is_chain(network, hidden | bool(len(gaps))):
        log = budget.rounding_log
        found = decode_chain(network, log, evidence, shown, hidden, starts, decoder.online)
    elif decoder.online:
        found = filter_sequence(budget, evidence)
    elif beam and not can_enumerate(network, evidence):
        found = _smooth_screened(budget := with_fading(budget, evidence, shown), evidence, shown)
    elif decoder.method == "iterative" and network.target != NO_CLASS:
        found = decode_iterative(network, evidence, update, shown)
    else:
        group = 1 if network.target == NO_CLASS else decoder.group_for(steps)
        whole = group == steps or network.target == NO_CLASS
        found = decode_grouped(network, evidence, update, group, shown)
        found = found._replace(exact=whole and decoder.belief == "exact")

    if math.isnan(found.log_joint) and not decoder.online and not decoder.path_only:
        found = _scored(found, decoder, budget, evidence, shown)
    if found.exact and bends_unseen(network, evidence).any():
        found = found._replace(exact=False)
    if budget.lost_precision:
        return found._replace(exact=False, warnings=(*found.warnings, PRECISION_LOST))
    return found


def path_log_joint(budget: BeamBudget, evidence: Floats, path: Ints | Floats) -> float:
    """log p(path, evidence), or NaN if it is out of reach. A class of NaN is summed out."""
    labelled = with_path(budget.network, evidence, path)
    if is_quick(budget.network, labelled, QUICK_WORK):
        return log_joint(budget.network, evidence, path, budget.rounding_log)
    if not is_within_reach(budget, labelled):
        return math.nan
    try:
        return filter_sequence(budget.without_marginals(), labelled).log_evidence
    except UndecodableError:
        return -math.inf


def can_enumerate(network: Network, evidence: Floats) -> bool:
    """The joint has an entry for every class sequence, even where labels are known."""
    fits = len(evidence) * math.log(class_count(network)) <= math.log(QUICK_WORK)
    return fits and is_quick(network, evidence, QUICK_WORK)


def _smooth_screened(budget: BeamBudget, evidence: Floats, shown: Bools) -> Posterior:
    network = budget.network
    is_worthwhile = class_count(network) ** 2 > budget.components and may_screen(network, evidence)
    # A screen differs from step to step, so a long gap would have no cycle to copy.
    if is_worthwhile and not gap_boundaries(budget, evidence):
        # A reading that screening leaves out may be possible only on a path that it rules out.
        with suppress(UndecodableError):
            screen = Screen(True, *screen_changes(network, evidence, budget.light))
            return smooth(budget._replace(screen=screen), evidence, shown)._replace(exact=False)
    return smooth(budget, evidence, shown)


def _scored(
    found: Posterior, decoder: Decoder, budget: BeamBudget, evidence: Floats, shown: Bools
) -> Posterior:
    if budget.network.target == NO_CLASS:
        return found._replace(log_joint=found.log_evidence)
    path = np.where(shown, found.path, np.nan)
    if decoder.method != "beam" and decoder.belief == "exact":
        joint = log_joint(budget.network, evidence, path, budget.rounding_log)
    else:
        joint = path_log_joint(budget, evidence, path)
    if decoder.method != "beam":
        return found._replace(log_joint=joint)
    # log_joint cannot truly exceed log_evidence, but their two passes merge differently.
    if joint > found.log_evidence + SLIGHT:
        warning = (
            f"merging put log_evidence more than {SLIGHT} below log_joint, so it was raised to "
            f"log_joint; raise {option('effort')}"
        )
        found = found._replace(exact=False, warnings=(warning,))
    return found._replace(log_joint=joint, log_evidence=max(found.log_evidence, joint))


def batch_size(decoder: Decoder, network: Network, evidence: Floats) -> int:
    """How many sequences like this one, which has no gap, `decode_batch` may take; or 1."""
    if (
        decoder != Decoder("beam")
        or not can_enumerate(network, evidence)
        or is_chain(network, hidden_variables(np.isnan(evidence)))
        # Whether such a variable is determined depends on all that the filter has seen.
        or is_noiseless(network).any()
        or bends_unseen(network, evidence).any()
    ):
        return 1
    numbers = evidence.size + class_count(network) ** len(evidence)
    return max(1, min(MOST_NUMBERS // numbers, MOST_SEQUENCES))


def decode_batch(budget: BeamBudget, sequences: Floats) -> dict[int, Posterior]:
    """By place in the stack. Those that may need an error or a warning are left out."""
    budget, network, steps = budget.watching_precision(), budget.network, sequences.shape[1]
    enumerate_all = partial(enumerate_alike, network, budget.rounding_log)
    starts = marginal_starts(network, hidden_variables(np.isnan(sequences[0])))
    marginals, _, blocks, _, weights = enumerate_all(starts, sequences, np.array([0, steps]))
    with np.errstate(invalid="ignore"):
        best = (blocks[:, 0] / weights[:, TOTAL, None]).argmax(axis=1)
    classes = class_count(network)
    paths = best[:, None] // classes ** np.arange(steps)[::-1] % classes
    totals = joints = _log_totals(weights)
    if network.target != NO_CLASS:
        labelled, each_step = with_path(network, sequences, paths), np.arange(steps + 1)
        joints = _log_totals(enumerate_all(np.zeros_like(starts), labelled, each_step).weights)
    if budget.lost_precision:
        return {}
    return {
        i: Posterior(marginals[i], starts, paths[i], joint, max(total, joint), exact=True)
        for i, (total, joint) in enumerate(zip(totals, joints, strict=True))
        if total > -math.inf
    }


def _log_totals(weights: Floats) -> list[float]:
    """numpy's logarithm can differ in the last bit from that of a sequence alone."""
    pairs = weights[:, [LOG_UNIT, TOTAL]].tolist()
    return [unit + math.log(total) if total > 0 else -math.inf for unit, total in pairs]
