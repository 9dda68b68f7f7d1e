"""Whether a fit can be trusted, and what to do if not.

Rotation is free, so raw coordinates never converge; distances are judged in their place.
The thresholds are those of Vehtari et al. (2021) and Betancourt (2017), as ArviZ uses them.
"""

import html
import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy.spatial import KDTree

from bayes_infotuple._support.arrays import Floats, Ints, chunks, distinct_pairs
from bayes_infotuple._support.checks import counted, name_some
from bayes_infotuple._support.markup import without_mathematics
from bayes_infotuple._support.threads import threaded_map
from bayes_infotuple.posterior.draws import DistanceDraws
from bayes_infotuple.posterior.groups import SAMPLE_DIMS, Groups, scalars_of
from bayes_infotuple.posterior.mixing import mixing_measures
from bayes_infotuple.response.habits import HABIT_DIMS

MAX_R_HAT = 1.01
MIN_ESS = 400
MIN_BFMI = 0.3
# Our own. A normal posterior's variances would be off by as much.
MAX_TEMPERATURE_ERROR = 0.05
_MOST_PAIRS = 2000
_LEAST_DRAWS = 10
# Chains are in different layouts if they disagree on a distance by this many of their own sds.
_LAYOUT_GAP = 2.0
_MOST_ADVISED_GROWTH = 30


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """The result of `Posterior.diagnose`. Printing it gives the verdict and the advice.

    Attributes
    ----------
    ok : bool
        No problems were found.
    problems : tuple of str
        Why the posterior cannot be trusted, each with what to do.
    warnings : tuple of str
        Gaps in the data. The posterior reflects them correctly, so they leave ``ok`` alone.
    summary : str
        What was measured.
    table : DataFrame or None
        For MCMC: mean, sd, R-hat, bulk and tail ESS and MCSE of each distance and parameter.
    """

    summary: str
    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    table: pd.DataFrame | None = field(default=None)

    @property
    def ok(self) -> bool:
        return not self.problems

    def __repr__(self) -> str:
        lines = [f"Diagnostics {'passed' if self.ok else 'FAILED'}. {self.summary}"]
        lines += [f"Problem: {problem}" for problem in self.problems]
        lines += [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        verdict, *rest = html.escape(repr(self)).split("\n")
        findings = "".join(f"<li>{line}</li>" for line in rest)
        return without_mathematics(f"{verdict}<ul>{findings}</ul>")


def diagnose_optimiser(method: str, converged: bool) -> Diagnosis:
    summary = (
        f"The optimiser {'converged' if converged else 'did not converge'}. R-hat and ESS do not "
        f"apply to the {method} posterior; compare_posteriors measures it against MCMC."
    )
    problem = "The optimiser stopped early. Fit again with a larger max_iterations."
    return Diagnosis(summary, () if converged else (problem,))


def diagnose_chains(groups: Groups, draws: DistanceDraws, items: tuple[str, ...]) -> Diagnosis:
    posterior, stats = groups["posterior"], groups.get("sample_stats", xr.Dataset())
    n_chains, n_draws = (posterior.sizes[dim] for dim in SAMPLE_DIMS)
    if n_chains < 2 or n_draws < _LEAST_DRAWS:
        return Diagnosis(
            f"{n_chains} x {n_draws} draws.",
            ("There are too few chains or draws to judge. Fit with chains=4 and draws=1000.",),
        )
    first, second, distances = watched_distances(posterior, draws)
    names = [f"distance[{items[a]}, {items[b]}]" for a, b in zip(first, second, strict=True)]
    scalars = {name: values[None] for name, values in scalars_of(posterior).items()}
    of_raters = {
        f"{trait}[{rater}]": values.reshape(1, n_chains, n_draws)
        for trait in ("rater_sharpness", "rater_lapse")
        if draws.raters
        for rater, values in zip(draws.raters, draws.traits[trait], strict=True)
    }
    of_tasks = {
        f"{name}[{label}]": row.reshape(1, n_chains, n_draws)
        for name, values in draws.habits.values.items()
        if values.ndim > 1
        for label, row in zip(posterior[HABIT_DIMS[name][0]].to_numpy(), values, strict=True)
        if np.ptp(row)
    }
    others = scalars | of_raters | of_tasks
    table = _convergence_table(np.concatenate([distances, *others.values()]), [*names, *others])
    watched = ["distances", *scalars, *["each rater's sharpness and lapse"] * bool(of_raters)]
    watched += ["the tasks' own parameters"] * bool(of_tasks)

    layout = _layout_problem(distances, first, second, items, stats)
    # Langevin chains are lengthened by the steps between their draws, which take no memory.
    is_langevin = "temperature" in stats
    length = ("thin", int(stats["n_steps"].max()), 1) if is_langevin else ("draws", n_draws, 1000)
    problems = [layout] if layout else _mixing_problems(table, length, first, second, items)
    if problems and not layout and stats.get("reached_max_treedepth", np.zeros(1)).mean() > 0.5:
        problems[-1] += " Most trajectories were cut short, so max_treedepth=8 may help more."
    summary = (
        f"{n_chains} x {n_draws:,} draws. Over {len(first):,} "
        f"{' and '.join(filter(None, [', '.join(watched[:-1]), watched[-1]]))}: "
        f"largest R-hat {table.r_hat.max():.3f}, "
        f"least bulk ESS {table.ess_bulk.min():,.0f}, least tail ESS {table.ess_tail.min():,.0f}, "
        f"largest MCSE {(table.mcse_mean / table.sd).max():.0%} of an sd."
    )
    if "diverging" in stats:
        divergences = int(stats["diverging"].sum())
        summary += f" Divergences: {divergences:,}."
        remedy = (
            "a longer tune, sampler='nuts'"
            if is_langevin
            else "a higher target_accept, such as 0.95"
        )
        if divergences:
            problems.append(
                f"{counted(divergences, 'transition')} diverged, so part of the posterior may be "
                f"missing. Fit again with {remedy}, or a larger mu."
            )
    if is_langevin:
        temperatures = stats["temperature"].to_numpy()
        summary += f" Langevin sampler, at {temperatures.mean():.3f} of the exact temperature."
        if is_off_temperature(temperatures):
            problems.append(
                f"The draws' temperature is off by more than {MAX_TEMPERATURE_ERROR:.0%}, so their "
                "spread is wrong. Fit again with a longer tune, or with sampler='nuts'."
            )
    # E-BFMI is defined for a momentum that is wholly renewed at each draw.
    if "energy" in stats and not is_langevin:
        least = float(array_stats.bfmi(stats["energy"].transpose(*SAMPLE_DIMS).values).min())
        summary += f" Least E-BFMI: {least:.2f}."
        if not least >= MIN_BFMI:
            problems.append(
                f"The sampler explores energy poorly (E-BFMI {least:.2f}, below {MIN_BFMI}). "
                "Tune for longer, or fix sharpness or tighten its prior."
            )
    return Diagnosis(summary, tuple(problems), table=table)


def is_off_temperature(temperatures: Floats) -> bool:
    error = temperatures.std() / np.sqrt(temperatures.size)
    return not abs(temperatures.mean() - 1) <= max(MAX_TEMPERATURE_ERROR, 3 * error)


def mixing_shortfall(table: pd.DataFrame) -> float:
    """About how many times longer the chains must be for R-hat and ESS to pass."""
    least_ess = table[["ess_bulk", "ess_tail"]].fillna(0).min(axis=None)
    excess = (table.r_hat.fillna(np.inf).max() - 1) / (MAX_R_HAT - 1)
    return float(max(MIN_ESS / max(least_ess, 1), excess))


def watched_distances(posterior: xr.Dataset, draws: DistanceDraws) -> tuple[Ints, Ints, Floats]:
    """Pairs, and their distances (pair, chain, draw), without any that a user's prior fixes."""
    first, second = watched_pairs(posterior["coordinates"].mean(SAMPLE_DIMS).to_numpy())
    distances = draws.between(first, second)
    if (varies := np.ptp(distances, axis=1) > 1e-9 * distances[:, 0]).any() and not varies.all():
        first, second, distances = first[varies], second[varies], distances[varies]
    return first, second, distances.reshape(len(first), posterior.sizes["chain"], -1)


def watched_pairs(layout: Floats) -> tuple[Ints, Ints]:
    """Every pair; or, among many items, each one's nearest neighbour and partners spread evenly."""
    n_items = len(layout)
    if n_items * (n_items - 1) // 2 <= _MOST_PAIRS:
        return np.triu_indices(n_items, k=1)
    everyone = np.arange(n_items)
    nearest = KDTree(layout).query(layout, k=2)[1]
    partners = [np.where(nearest[:, 1] == everyone, nearest[:, 0], nearest[:, 1])]
    steps = np.linspace(1, n_items // 2, max(1, _MOST_PAIRS // n_items - 1) + 1).astype(int)[1:]
    partners += [(everyone + step - 1) % n_items for step in steps]
    return distinct_pairs(np.tile(everyone, len(partners)), np.concatenate(partners), n_items)[:2]


def _convergence_table(values: Floats, names: list[str]) -> pd.DataFrame:
    """``values`` is (quantity, chain, draw)."""

    def measure(rows: slice) -> pd.DataFrame:
        return pd.DataFrame(mixing_measures(values[rows]), index=names[rows])

    return pd.concat(threaded_map(measure, chunks(len(values), 20 * values[0].size)))


def _mixing_problems(
    table: pd.DataFrame,
    length: tuple[str, int, int],
    first: Ints,
    second: Ints,
    items: tuple[str, ...],
) -> list[str]:
    """The table's first rows are the distances between ``first`` and ``second``.

    ``length`` is the option that lengthens the chains, its value, and the unit to round it to.
    """
    problems = []
    # Written so that NaN, from a chain that never moved, counts as a failure.
    r_hat = table.r_hat.fillna(np.inf)
    ess = table[["ess_bulk", "ess_tail"]].fillna(0).min(axis=1)
    if len(high := r_hat[r_hat > MAX_R_HAT].sort_values(ascending=False)):
        problems.append(
            f"R-hat is above {MAX_R_HAT} for {name_some(high.index, 3)} (up to "
            f"{high.iloc[0]:.3f}): the chains do not agree yet."
        )
    if len(low := ess[ess < MIN_ESS].sort_values()):
        problems.append(
            f"ESS is below {MIN_ESS} for {name_some(low.index, 3)} (down to {low.iloc[0]:.0f}), "
            "so their intervals are imprecise."
        )
    if not problems:
        return []
    growth = min(_MOST_ADVISED_GROWTH, 1.5 * mixing_shortfall(table))
    option, value, unit = length
    problems[-1] += f" Fit again with {option}={unit * math.ceil(growth * value / unit)}."
    slow = ((r_hat > MAX_R_HAT) | (ess < MIN_ESS)).to_numpy()[: len(first)]
    if slow.sum() > 2 and len(few := _most_involved(first[slow], second[slow], items)) <= 2:
        problems[-1] += f" More answers about {name_some(few)} may help too."
    return problems


def _most_involved(first: Ints, second: Ints, items: tuple[str, ...]) -> list[str]:
    counts = np.bincount(np.concatenate([first, second]), minlength=len(items))
    return [items[i] for i in np.argsort(-counts, kind="stable") if counts[i] > counts.max() / 2]


def _layout_problem(
    distances: Floats, first: Ints, second: Ints, items: tuple[str, ...], stats: xr.Dataset
) -> str | None:
    means = distances.mean(axis=2)
    spread = np.sqrt(distances.var(axis=2).mean(axis=1))
    disputed = np.ptp(means, axis=1) > _LAYOUT_GAP * spread
    if not disputed.any():
        return None
    involved = _most_involved(first[disputed], second[disputed], items)
    finding = f"The chains are in different layouts; they disagree most on {name_some(involved)}."
    if "lp" in stats:
        lp = stats["lp"].mean("draw")
        gap = float(lp.max() - lp.min())
        if gap > float(stats["lp"].std("draw").mean()):
            worst = lp["chain"].to_numpy()[lp.to_numpy().argmin()]
            return (
                f"{finding} Chain {worst} is stuck {gap:.0f} nats below the best. "
                "Fit again with a larger n_starts, a longer tune or another seed."
            )
    return (
        f"{finding} The data may allow several layouts, which these draws do not weigh "
        "correctly. Ask more queries about those items, or try one more dimension."
    )
