"""One sequence, by any decoder."""

import numpy as np

from twoslice.api.evidence import Unrolled
from twoslice.api.steps import Columns
from twoslice.inference.beliefs import Solution
from twoslice.inference.exact import log_joint as exact_log_joint
from twoslice.inference.kalman import PRECISION_LOST, lost_precision, watching_precision
from twoslice.inference.methods import Decoder
from twoslice.inference.mixture.decoder import decode_beam, decode_online, log_joint
from twoslice.inference.mixture.plan import Plan
from twoslice.inference.options import Beam
from twoslice.model.network import NO_CLASS


def solve(
    decoder: Beam | Decoder,
    plan: Plan,
    unrolled: Unrolled,
    columns: Columns,
    rng: np.random.Generator,
    threads: int,
) -> Solution:
    plan = plan._replace(network=watching_precision(plan.network))
    if not isinstance(decoder, Beam):
        found = _by_belief_update(decoder, plan, unrolled, columns, rng, threads)
    elif decoder.online:
        found = decode_online(plan, unrolled.evidence, columns)
    else:
        found = decode_beam(plan, *unrolled, columns)
    if lost_precision(plan.network):
        return found._replace(exact=False, doubts=(*found.doubts, PRECISION_LOST))
    return found


def _by_belief_update(
    decoder: Decoder,
    plan: Plan,
    unrolled: Unrolled,
    columns: Columns,
    rng: np.random.Generator,
    threads: int,
) -> Solution:
    network, (evidence, shown) = plan.network, unrolled
    answer = decoder.decode(network, evidence, rng, threads, shown)
    path = np.where(shown, answer.path, np.nan)
    if network.target == NO_CLASS:
        joint = answer.log_evidence
    elif decoder.belief == "exact":
        joint = exact_log_joint(network, evidence, path)
    else:
        joint = log_joint(plan, evidence, path)
    return Solution(
        answer.path,
        columns.from_cells(answer.cells),
        joint,
        answer.log_evidence,
        decoder.is_exact(network, len(evidence)),
        answer.effective_samples,
        () if answer.settled else ("vmp ran out of sweeps before it settled",),
    )
