"""An unordered pick: Plackett-Luce, summed over the orders in which it could have been made."""

import math

import numpy as np

from bayes_infotuple._kernels.compiled import inlined, spliced
from bayes_infotuple._support.arrays import Floats


@inlined
def _log_sum(x: float, y: float) -> float:
    """``np.logaddexp``, which is slow to compile."""
    if x == y:
        return x + math.log(2.0)
    return (x if x > y else y) + math.log1p(math.exp(-abs(x - y)))


@spliced
def pick_logp(log_scores: Floats, n_picked: int, slopes: Floats) -> float:
    """The log probability that the first ``n_picked`` items are picked; fills its ``slopes``.

    With M the picked items still to come, and T(M) their scores plus those of the unpicked items,
    p(M) = sum over i in M of s_i p(M - i) / T(M). The slope at i is [i was picked], less
    s_i / T(M) for every M that offers i, weighted by how likely the rater passed through M.
    """
    n_subsets = 1 << n_picked
    log_totals, logp = np.empty(n_subsets), np.empty(n_subsets)
    log_totals[0], logp[0] = log_scores[n_picked], 0.0
    for unpicked in range(n_picked + 1, len(log_scores)):
        log_totals[0] = _log_sum(log_totals[0], log_scores[unpicked])
    for subset in range(1, n_subsets):
        ways, member = -np.inf, 0
        for i in range(n_picked):
            if subset >> i & 1:
                ways, member = _log_sum(ways, log_scores[i] + logp[subset ^ 1 << i]), i
        log_totals[subset] = _log_sum(log_totals[subset ^ 1 << member], log_scores[member])
        logp[subset] = ways - log_totals[subset]

    for i in range(len(log_scores)):
        slopes[i] = i < n_picked
    passed, unpicked_share = np.zeros(n_subsets), 0.0
    passed[-1] = 1.0
    for subset in range(n_subsets - 1, 0, -1):
        unpicked_share += passed[subset] * math.exp(log_totals[0] - log_totals[subset])
        for i in range(n_picked):
            if subset >> i & 1:
                share, rest = log_scores[i] - log_totals[subset], subset ^ 1 << i
                slopes[i] -= passed[subset] * math.exp(share)
                passed[rest] += passed[subset] * math.exp(share + logp[rest] - logp[subset])
    for unpicked in range(n_picked, len(log_scores)):
        slopes[unpicked] -= unpicked_share * math.exp(log_scores[unpicked] - log_totals[0])
    return logp[-1]
