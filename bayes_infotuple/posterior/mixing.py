"""ArviZ's R-hat, ESS and MCSE (Vehtari et al. 2021), for many quantities at once.

ArviZ takes them one by one, which for a small fit's distances costs twice what sampling does.
Arrays here are (quantity, chain, draw).
"""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from bayes_infotuple._support.arrays import Floats


@np.errstate(divide="ignore", invalid="ignore")
def mixing_measures(values: Floats) -> dict[str, Floats]:
    """Under ArviZ's names, for at least two chains of four draws. A NaN among them gives NaN."""
    half, ordered = values.shape[2] // 2, np.sort(values.reshape(len(values), -1))
    split = np.concatenate([values[..., :half], values[..., -half:]], axis=1)
    sd, scores = values.std(axis=(1, 2), ddof=1), _normal_scores(split)
    folded = np.abs(split - np.median(split, axis=(1, 2), keepdims=True))
    tails = np.quantile(ordered, [0.05, 0.95], axis=1)[..., None, None]
    bulk_r_hat, tail_r_hat = _r_hat(scores), _r_hat(_normal_scores(folded))
    measures = {
        "mean": values.mean(axis=(1, 2)),
        "sd": sd,
        "mcse_mean": sd / np.sqrt(_ess(split)),
        "ess_bulk": _ess(scores),
        "ess_tail": np.minimum(*(_ess((split <= tail).astype(float)) for tail in tails)),
        "r_hat": np.where(tail_r_hat > bulk_r_hat, tail_r_hat, bulk_r_hat),
    }
    return {name: np.where(np.isnan(ordered[:, -1]), np.nan, x) for name, x in measures.items()}


def _normal_scores(values: Floats) -> Floats:
    """Of the ranks among all of a quantity's draws. Equal draws share their mean rank."""
    flat, size = values.reshape(len(values), -1), values[0].size
    order = np.argsort(flat) + size * np.arange(len(flat))[:, None]
    ordered, is_new = flat.take(order), np.ones(flat.shape, bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(is_new)
    counts = np.diff(starts, append=flat.size)
    by_twice_rank = ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))
    scores = np.empty(flat.size)
    scores[order.ravel()] = by_twice_rank[2 * (starts % size) + counts - 1].repeat(counts)
    return scores.reshape(values.shape)


def _r_hat(values: Floats) -> Floats:
    between, within = values.mean(axis=2).var(axis=1, ddof=1), values.var(axis=2, ddof=1)
    return np.sqrt(between / within.mean(axis=1) + 1 - 1 / values.shape[2])


def _ess(values: Floats) -> Floats:
    """Geyer's initial monotone sequence, of the sums of neighbouring autocorrelations."""
    (count, _, n), size = values.shape, values[0].size
    means, length = values.mean(axis=2), fft.next_fast_len(2 * n, real=True)
    spectra = fft.rfft(values - means[..., None], length).view(float)
    power = np.einsum("qcf,qcf->qf", spectra, spectra)
    covariances = fft.irfft(power[:, ::2] + power[:, 1::2], length)[:, :n] / size
    variance = covariances[:, :1] + means.var(axis=1, ddof=1, keepdims=True)
    rho = 1 - (covariances[:, :1] * n / (n - 1) - covariances) / variance
    rho[:, 0] = 1
    sums = rho[:, : 2 * max((n - 1) // 2, 1)].reshape(count, -1, 2).sum(axis=2)
    is_kept = np.logical_and.accumulate(sums[:, :-1] > 0, axis=1)
    rows, end = np.arange(count), is_kept.sum(axis=1)
    last = np.where(sums[rows, end] >= 0, rho[rows, 2 * end], rho[rows, 2 * end].clip(0))
    time = 2 * np.minimum.accumulate(sums[:, :-1], axis=1).sum(axis=1, where=is_kept) + last - 1
    is_constant = np.ptp(values, axis=(1, 2)) < np.finfo(float).resolution
    return np.where(is_constant, size, size / np.maximum(time, 1 / np.log10(size)))
