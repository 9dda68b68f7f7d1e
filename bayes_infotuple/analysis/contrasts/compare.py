"""`compare_groups`: from two groups' answers to a contrast."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from bayes_infotuple._support.arrays import Floats, Ints
from bayes_infotuple._support.checks import Seed, counted, flag, resolve_seed, share, whole_number
from bayes_infotuple._support.memory import require_room
from bayes_infotuple._support.progress import announce
from bayes_infotuple._support.workers import check_scheduler
from bayes_infotuple.analysis.arguments import model_or_default
from bayes_infotuple.analysis.contrasts.jumps import jump_test
from bayes_infotuple.analysis.contrasts.lengths import lengths_of
from bayes_infotuple.analysis.contrasts.permutation import (
    familywise_p_values,
    overall_p_value,
    welch_ratios,
)
from bayes_infotuple.analysis.contrasts.result import Contrast
from bayes_infotuple.analysis.contrasts.sample import (
    Sample,
    grouped_by_rater,
    pooled,
    sample_of,
    told_apart,
)
from bayes_infotuple.analysis.contrasts.shifts import Estimates, shifts_of
from bayes_infotuple.data.labels import as_label, positions_of
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.embedding import EmbeddingModel
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.spec import AUTO, response_of
from bayes_infotuple.posterior.population.surface import shared_layout
from bayes_infotuple.posterior.population.terms import Terms
from bayes_infotuple.posterior.posterior import Posterior, kind_of, warn_of_other_model

_FEW_RATERS, _STRETCHED_AXES = 8, 5
_TABLES_HELD, _AVERAGED_DRAWS = 6, 500
# Of the relabellings, at least this many are expected in the tail that alpha cuts off.
_LEAST_IN_TAIL, _USUAL_PERMUTATIONS = 20, 1999


def compare_groups(
    groups: Mapping[Any, Rankings] | Rankings | Posterior,
    *,
    model: EmbeddingModel | None = None,
    by: Mapping[Any, Any] | pd.Series | None = None,
    between: Sequence[Any] | None = None,
    same_raters: bool = True,
    alpha: float = 0.05,
    prob: float = 0.9,
    scheduler: str | None = None,
    random_seed: Seed = None,
    progressbar: bool = True,
    **options: Any,
) -> Contrast:
    """Whether two groups or conditions see the items differently, and where.

    It fits one shared space, finds how each rater pulls on it, and compares the groups' pulls with
    how raters vary within groups. So its claims are about the populations that the raters came
    from. Answering more sharply, or using a rating scale in another way, is no difference.

    Parameters
    ----------
    groups : dict of Rankings, Rankings or Posterior
        Each group's answers by its name; or answers that have ``groups``; or a fit of such
        answers, which is then not repeated. Raters must be named. Tasks may be mixed.
    model : EmbeddingModel, optional
        For the shared space. By default ``dim="auto"``.
    by : dict or Series, optional
        Each rater's group, in place of the answers' own.
    between : pair of str, optional
        Which two groups, and in which order.
    same_raters : bool
        Whether a name that occurs in both groups is one person, as between conditions.
    alpha : float
        The chance of finding a difference where there is none. It is also that of wrongly naming
        any item, and that of wrongly naming any distance.
    prob : float
        The intervals' confidence.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then share the relabellings that test each
        item and distance. The one fit is made here. Needs the ``dask`` extra.
    random_seed : int, optional
    progressbar : bool
    **options
        For `EmbeddingModel.fit`, such as ``method`` or ``draws``.

    Returns
    -------
    Contrast
        Print it for the verdict. See also `plots.contrast`, `report_contrast` and
        `write_methods`.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> contrast = bi.compare_groups({"experts": a, "novices": b}, random_seed=0)  # doctest: +SKIP
    >>> contrast.differs, contrast.items.query("moved")  # doctest: +SKIP
    """
    alpha, prob, seed = share("alpha", alpha), share("prob", prob), resolve_seed(random_seed)
    count = max(_USUAL_PERMUTATIONS, round(_LEAST_IN_TAIL / alpha) - 1)
    whole_number("the number of relabellings that so small an alpha needs", count, 1, 200_000)
    data = _labelled(groups, by, flag("same_raters", same_raters))
    if between is None and isinstance(groups, Mapping) and len(groups) == 2:
        between = list(groups)
    sample = sample_of(data, between)
    what = f"comparing {len(sample.data.items):,} items' distances, rater by rater"
    n_values = _TABLES_HELD * len(sample.design.sides) * len(sample.data.items) ** 2 / 2
    require_room(n_values, what, "use fewer items")
    check_scheduler(scheduler)
    if isinstance(groups, Posterior):
        if model is not None or options:
            raise ValueError("a fit is not repeated, so it takes no model and no fitting options")
        if "for_rater" in groups.settings:
            raise ValueError("these are one rater's draws; give the whole fit")
        warn_of_other_model(fit := groups)
        response_of(fit.model).refuse_dot("a comparison of groups")
    else:
        model = model_or_default(model, dim=AUTO)
        response_of(model).refuse_dot("a comparison of groups")
        fit = model.fit(data, random_seed=seed, progressbar=progressbar, **options)
    with announce("Comparing the groups", progressbar):
        contrast = _contrast(fit, sample, alpha, prob, count, seed, scheduler)
    if not contrast.has_enough_raters:
        warnings.warn(contrast.cautions[0], stacklevel=2)
    apart = groups.items() if isinstance(groups, Mapping) else ()
    return replace(contrast, readings={as_label(name): x.reading for name, x in apart})


def _labelled(groups: Any, by: Any, same_raters: bool) -> Rankings:
    if isinstance(groups, Mapping):
        if by is not None:
            raise ValueError("a dict's keys are the groups, so it cannot go with by=")
        return pooled(groups, same_raters)
    if not isinstance(groups, Posterior | Rankings):
        raise TypeError(
            "groups must be a dict of each group's Rankings, Rankings with groups, or a Posterior; "
            f"not {type(groups).__name__}"
        )
    data = groups.data if isinstance(groups, Posterior) else require_rankings("groups", groups)
    if by is not None:
        return grouped_by_rater(data, by)
    if not same_raters and isinstance(groups, Posterior):
        raise ValueError("this fit took each name for one person; give its data to fit them apart")
    return data if same_raters else told_apart(data)


def _contrast(
    fit: Posterior,
    sample: Sample,
    alpha: float,
    prob: float,
    count: int,
    seed: int,
    scheduler: str | None,
) -> Contrast:
    draws, design, items = kind_of(fit).layout_draws, sample.design, sample.data.items
    places, terms = positions_of(items, fit.items), Terms(draws, sample.data)
    sides = design.relabelled(count, np.random.default_rng(seed))
    matrix = draws.thinned(_AVERAGED_DRAWS).mean_matrix()[np.ix_(places, places)]
    evidence, jumped, stand_ins = jump_test(terms, matrix, sample, sides)
    centre = shared_layout(draws)[places]
    shifts = shifts_of(draws, sample, terms, centre, stand_ins)
    ratios = welch_ratios(shifts.weighed(shifts.pooled_pulls), shifts.pooled_shares, design, sides)
    # Groups that weigh a dimension differently move every item a little, and none by much.
    stretches = (shifts.pooled_pulls * centre).sum(axis=1)[:, :_STRETCHED_AXES, None]
    by_axis = welch_ratios(stretches, shifts.pooled_shares, design, sides)
    p_value = overall_p_value([evidence, ratios.max(1), ratios.mean(1), by_axis.max(1)])
    # Sampled splits can miss the few that match the true one, and so flatter a small study.
    p_value = max(p_value, design.smallest_p_value)

    def adjusted(estimates: Estimates) -> Floats:
        pulls, shares = estimates.for_relabelling(shifts.pooled_shares)
        return familywise_p_values(partial(welch_ratios, pulls, shares, design), sides, scheduler)

    # An item that few raters saw rests on those few.
    seen = (sample.viewers / np.bincount(design.sides)[:, None]).min(axis=0)
    by_item = _item_table(shifts.places, seen, prob)
    # Two tests share the error rate, and no part differs more surely than the whole does.
    shifted = adjusted(replace(shifts.places, pulls=shifts.weighed(shifts.places.pulls)))
    by_item["p_value"] = (2 * np.minimum(shifted, jumped)).clip(p_value, 1)
    by_item.insert(3, "moved", by_item.p_value <= alpha)
    pairs = np.triu_indices(len(items), k=1)
    by_pair, difference = _distance_table(shifts.distances, seen, pairs, prob)
    by_pair["p_value"] = adjusted(shifts.distances).clip(p_value)
    by_pair.insert(5, "changed", by_pair.p_value <= alpha)
    index = pd.Index(items, name="item")
    layouts = {
        name: pd.DataFrame(shifts.places.total(side), index, range(1, centre.shape[1] + 1))
        for side, name in enumerate(sample.names)
    }
    return Contrast(
        differs=p_value <= alpha,
        p_value=p_value,
        items=by_item.set_axis(index),
        distances=by_pair.set_index([index[pairs[0]], index[pairs[1]].rename("other")]),
        difference=difference,
        layouts=pd.concat(layouts, names=["group"]),
        groups=sample.sizes(),
        n_shared_raters=len(design.paired),
        set_aside=sample.set_aside,
        readings={},
        cautions=_cautions(fit, sample, alpha),
        has_enough_raters=design.smallest_p_value <= alpha,
        fit=fit,
        alpha=alpha,
        prob=prob,
        n_permutations=count,
        random_seed=seed,
    )


def _item_table(places: Estimates, seen: Floats, prob: float) -> pd.DataFrame:
    errors, dof = places.errors()
    given = places.gap, errors, (dof * seen).clip(1)
    shift, lower, upper = lengths_of(*given, prob)
    _, joint_lower, joint_upper = lengths_of(*given, 1 - (1 - prob) / len(seen))
    table = pd.DataFrame({"shift": shift, "lower": lower, "upper": upper})
    return table.assign(joint_lower=joint_lower, joint_upper=joint_upper)


def _distance_table(
    distances: Estimates, seen: Floats, pairs: tuple[Ints, ...], prob: float
) -> tuple[pd.DataFrame, pd.Series]:
    """Each distance's change, and the RMS of them all."""
    (errors, dof), change = distances.errors(), distances.gap[:, 0]
    first, second = (distances.total(side)[:, 0] for side in (0, 1))
    # A linear step can carry two close items through one another.
    below = np.minimum(first, second).clip(max=0)
    columns = {"first": first - below, "second": second - below}
    columns["change"], sds = change, np.linalg.norm(errors[..., 0], axis=0)
    dofs = (dof * np.minimum(seen[pairs[0]], seen[pairs[1]])).clip(1)
    for kind, miss in {"": 1 - prob, "joint_": (1 - prob) / len(change)}.items():
        reach = student.isf(miss / 2, dofs) * sds
        columns |= {f"{kind}lower": change - reach, f"{kind}upper": change + reach}
    length = np.ravel(lengths_of(change[None], np.swapaxes(errors, 1, 2), dof, prob))
    rms = pd.Series(length / np.sqrt(len(change)), ["estimate", "lower", "upper"])
    return pd.DataFrame(columns), rms


def _cautions(fit: Posterior, sample: Sample, alpha: float) -> tuple[str, ...]:
    cautions, fewest = [], sample.sizes().raters.min()
    if (smallest := sample.design.smallest_p_value) > alpha:
        cautions.append(
            f"There are too few raters: no answers of theirs could give a p-value below "
            f"{smallest:.2g}. Recruit more raters; more answers by these will not help."
        )
    elif fewest < _FEW_RATERS:
        cautions.append(
            f"A group has only {fewest} raters, so only a large difference would show, and the "
            "intervals are rough."
        )
    cautions += [
        f"{counted(count, 'answer')} set aside, as {reason}."
        for reason, count in sample.set_aside.items()
    ]
    if not fit.diagnose(progressbar=False).ok:
        cautions.append(
            "The shared fit did not pass its convergence checks. The p-value holds all the same, "
            "but the shifts are measured from that fit."
        )
    return tuple(cautions)
