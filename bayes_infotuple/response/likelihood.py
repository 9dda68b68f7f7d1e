"""The likelihood on plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayes_infotuple._kernels.compiled import interruptible, kernel
from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import as_numbers, name_some
from bayes_infotuple.parts.priors import checked_scale
from bayes_infotuple.response.answer_index import AnswerIndex, body_size, one_spelling
from bayes_infotuple.response.plackett_luce import draw_by_gumbel
from bayes_infotuple.response.response import Response
from bayes_infotuple.response.similarities import Similarity


@interruptible()
def ranking_logp(
    d: ArrayLike,
    *,
    likelihood: str,
    sharpness: ArrayLike,
    mu: float = 0.5,
    similarity: str | Similarity = "power",
    parameters: Mapping[str, ArrayLike] | None = None,
) -> Floats:
    """The log probability of full rankings, in nats.

    By default a body item at distance d from the head has score ``s = (d^2 + mu)^-sharpness``.
    ``"plackett-luce"`` picks items in turn with probability s / (sum of the remaining s).
    ``"chain"`` is the product of s_i / (s_i + s_i+1) over adjacent ranks, normalised over all
    orders (Canal, Fenu and Rozell 2020, section 3.3, at sharpness 1).

    Parameters
    ----------
    d : array (..., body)
        Head-to-body distances, in ranked order.
    likelihood : {"plackett-luce", "chain"}
    sharpness : float or array
        Broadcast against ``d.shape[:-1]``, so it can be one value a draw.
    mu, similarity
        As for `EmbeddingModel`.
    parameters : dict, optional
        A value for each parameter of your own similarity, broadcast as ``sharpness`` is.

    Returns
    -------
    ndarray (...)

    Examples
    --------
    >>> import numpy as np
    >>> import bayes_infotuple as bi
    >>> logp = bi.ranking_logp([1.0, 2.0], likelihood="chain", mu=0.5, sharpness=1.0)
    >>> round(float(np.exp(logp)), 6)
    0.75
    """
    response = Response.named(likelihood, similarity, mu)
    distances, values = checked_arguments(d, response, sharpness, parameters)
    values = {name: value[..., None] for name, value in values.items()}
    scores = response.scorer.values(check_distances(distances), values["sharpness"], values)
    size = scores.shape[-1]
    index = AnswerIndex.of_slots(np.arange(scores.size).reshape(-1, size), size - 1)
    return answer_logp(scores.ravel(), index, response, 0)[0].reshape(scores.shape[:-1])[()]


def check_distances(distances: Floats) -> Floats:
    """For a caller's distances, or what was computed from them."""
    with np.errstate(over="ignore"):
        if not np.isfinite(np.square(distances, dtype=float)).all():
            raise ValueError("d holds a distance that is not finite, or is too large to square")
    return distances


def checked_arguments(
    d: ArrayLike, response: Response, sharpness: ArrayLike, parameters: Any
) -> tuple[Floats, dict[str, Floats]]:
    """A caller's own distances (..., body), which stay float32 if they are, and parameters."""
    distances = as_numbers("d", d, np.float32 if getattr(d, "dtype", None) == np.float32 else float)
    if distances.ndim == 0 or distances.shape[-1] < 2:
        raise ValueError(f"d's last axis needs at least two body items; d is {distances.shape}")
    response.check_tuple_size(distances.shape[-1] + 1)
    if response.is_dot and not (np.square(distances, dtype=float) > 0).all():
        raise ValueError("under similarity='dot', d holds exp(-x.y / 2), which is above 0")
    given = {"sharpness": sharpness, **checked_parameters(response, parameters)}
    values = {name: as_numbers(name, value) for name, value in given.items()}
    if not (np.isfinite(values["sharpness"]) & (values["sharpness"] > 0)).all():
        raise ValueError("sharpness must be finite and above 0")
    checked_scale("sharpness", values["sharpness"].max(initial=1))
    for name, value in values.items():
        if not np.isfinite(value).all():
            raise ValueError(f"{name} must be finite")
        try:
            np.broadcast_shapes(value.shape, distances.shape[:-1])
        except ValueError:
            raise ValueError(
                f"{name} has shape {value.shape}, which does not broadcast against "
                f"{distances.shape[:-1]}, the shape of d without its last axis"
            ) from None
    return distances, values


def checked_parameters(response: Response, parameters: Any) -> dict[str, Any]:
    given, wanted = dict(parameters or {}), response.similarity.parameters
    if set(given) != set(wanted):
        raise ValueError(
            f"parameters must give the similarity's, which are {name_some(wanted) or 'none'}; "
            f"it gives {name_some(given) or 'none'}"
        )
    return given


@interruptible()
def answer_logp(
    scores: Floats, index: AnswerIndex, response: Response, lapse: float
) -> tuple[Floats, Floats]:
    """Each answer's log probability and slopes, from the log score of each of the index's pairs."""
    logp, slopes = response.rule_for(index.slots.shape[1]).logp(index.slot_scores(scores), index)
    if lapse == 0:
        return logp, slopes
    attentive = np.log1p(-lapse) + logp
    logp = np.logaddexp(attentive, np.log(lapse) + np.log(index.chance))
    return logp, slopes * np.exp(attentive - logp)[:, None]


def draw_orders(
    scores: Floats, index: AnswerIndex, response: Response, lapse: float, rng: np.random.Generator
) -> Ints:
    """A random answer to each of the index's queries, in the form of ``index.orders``."""
    uniforms = rng.random(index.slots.shape)
    lapsed = rng.random(len(uniforms)) - lapse
    rule = response.rule_for(index.slots.shape[1])
    orders = rule.draw(index.slot_scores(scores), index, uniforms)
    return one_spelling(with_guesses(orders, lapsed, uniforms), index.n_choices, index.unordered)


@kernel
def with_guesses(orders: Ints, lapsed: Floats, uniforms: Floats) -> Ints:
    """Replace the rows where ``lapsed < 0`` by uniformly random orders."""
    result = orders.copy()
    for row in range(len(orders)):
        if lapsed[row] < 0:
            draw_by_gumbel(np.zeros(body_size(orders, row)), uniforms[row], result[row])
    return result
