"""The observed ranking distribution, for this package's PyMC model and for users' own."""

from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters

from bayes_infotuple._support.checks import positive_number
from bayes_infotuple.data.rankings import Rankings, require_rankings
from bayes_infotuple.model.answer_index import AnswerIndex
from bayes_infotuple.model.likelihood import check_answers
from bayes_infotuple.model.ops import Kernel


class TupleRanking:
    """Observed rankings of bodies by their distance from a head, as a PyMC distribution.

    It has one log-likelihood entry per answer, and it can be drawn from, so LOO and predictive
    checks work. Its value has dimensions ``(answer, place)``. Each row lists *positions*, most
    similar first and padded with -1; position 0 is the body item that comes first in
    ``data.items``. Unranked items follow the ranked ones in ascending order.

    Parameters
    ----------
    name : str
    coordinates : tensor (item, dim)
        One row for each of ``data.items``.
    data : Rankings
    likelihood : {"plackett-luce", "chain"}
    mu : float
    sharpness : float or scalar tensor
    lapse : float or scalar tensor
        The probability that an answer is a guess.

    Examples
    --------
    >>> data = Rankings(("dog", "cat", "whale"), heads=[0], bodies=[[1, 2]])
    >>> with pm.Model(coords={"item": data.items, "dim": [1, 2]}) as model:
    ...     coordinates = pm.StudentT("coordinates", nu=4, dims=("item", "dim"))
    ...     ranking = TupleRanking("ranking", coordinates, data, sharpness=2.0)
    >>> model.observed_RVs
    [ranking]
    """

    def __new__(
        cls,
        name: str,
        coordinates: Any,
        data: Rankings,
        *,
        likelihood: str = "plackett-luce",
        mu: float = 0.5,
        sharpness: Any = 1.0,
        lapse: Any = 0.0,
    ) -> Any:
        check_answers(likelihood, require_rankings("data", data))
        coordinates = pt.as_tensor_variable(coordinates)
        if coordinates.ndim != 2 or coordinates.type.shape[0] not in (None, len(data.items)):
            raise ValueError(
                f"coordinates must have shape ({len(data.items)}, dim), one row per item, "
                f"not {coordinates.type.shape}"
            )
        for parameter, value in {"sharpness": sharpness, "lapse": lapse}.items():
            if pt.as_tensor_variable(value).ndim:
                raise ValueError(f"{parameter} must be a scalar")
        # The kernels do not check their indices.
        coordinates = pt.specify_shape(coordinates, (len(data.items), None))
        index = AnswerIndex.of(data)
        return observe(name, coordinates, index, likelihood, mu, sharpness, lapse)


def observe(
    name: str,
    coordinates: Any,
    index: AnswerIndex,
    likelihood: str,
    mu: float,
    sharpness: Any,
    lapse: Any,
) -> Any:
    """Add the observed variable to the current model, with the index held in ``pm.Data``."""
    model = pm.modelcontext(None)
    # A second set of rankings in one model needs dimensions of its own.
    prefix = f"{name}_" if "answer" in model.dim_lengths else ""
    dims = (f"{prefix}answer", f"{prefix}place")
    model.add_coord(dims[0], np.arange(len(index.orders)))
    model.add_coord(dims[1], np.arange(index.orders.shape[1]) + 1)
    held = AnswerIndex(*(pm.Data(f"{name}_{key}", x) for key, x in index._asdict().items()))

    offset = np.array([positive_number("mu", mu)])
    log_spans, _ = Kernel("pair_log_spans")(coordinates, held.first, held.second, offset)
    may_lapse = isinstance(lapse, pt.TensorVariable) or lapse != 0
    return pm.CustomDist(
        name,
        log_spans,
        held.slots,
        held.n_choices,
        held.leaders,
        held.log_chance,
        pt.as_tensor_variable(sharpness, dtype="float64"),
        pt.as_tensor_variable(lapse, dtype="float64"),
        dist=partial(_draw, likelihood),
        logp=partial(_logp, likelihood, may_lapse),
        signature="(pair),(place),(),(),(),(),()->(place)",
        class_name="TupleRanking",
        observed=held.orders,
        dims=dims,
    )


def _logp(likelihood: str, may_lapse: bool, orders: Any, *parameters: Any) -> Any:
    log_spans, slots, n_choices, leaders, log_chance, sharpness, lapse = parameters
    scores = -sharpness * log_spans
    if likelihood == "chain":
        logp, _ = Kernel("chain_logp")(scores, slots, orders, leaders)
    else:
        logp, _ = Kernel("plackett_luce_logp")(scores, slots, orders, n_choices)
    if may_lapse:
        logp = pt.logaddexp(pt.log1p(-lapse) + logp, pt.log(lapse) + log_chance)
    valid = sharpness >= 0, lapse >= 0, lapse <= 1
    return check_parameters(logp, *valid, msg="sharpness >= 0, 0 <= lapse <= 1")


def _draw(likelihood: str, *parameters: Any) -> Any:
    log_spans, slots, n_choices, _, _, sharpness, lapse, _ = parameters
    uniforms = pm.Uniform.dist(size=slots.shape)
    lapsed = pm.Uniform.dist(size=slots.shape[:1]) - lapse
    draw = Kernel("chain_draws" if likelihood == "chain" else "plackett_luce_draws")
    orders = draw(-sharpness * log_spans, slots, uniforms)
    return Kernel("finish_orders")(orders, n_choices, lapsed, uniforms)
