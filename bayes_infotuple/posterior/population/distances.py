"""How another sample of raters would change the distances."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve

from bayes_infotuple._support.arrays import Floats, Ints, chunks
from bayes_infotuple._support.memory import require_room
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.raters import rater_numbers
from bayes_infotuple.posterior.draws import CoordinateDraws
from bayes_infotuple.posterior.population.pulls import (
    Pulls,
    degrees_of_freedom,
    errors_of,
    relative_distances,
)
from bayes_infotuple.posterior.population.surface import (
    N_EXTRA,
    Surface,
    WeakPrior,
    joint_mode,
    shared_layout,
)
from bayes_infotuple.posterior.population.terms import Terms

FEWEST_RATERS = 3


@dataclass(frozen=True)
class RaterDoubt:
    """Of some pairs' relative distances."""

    errors: Floats  # (rater, pair), independent
    # (pair,): how far their variance exceeds what raters who all agreed would leave.
    excess: Floats
    dof: float


def has_enough_raters(data: Rankings) -> bool:
    return len(set(rater_numbers(data)[0]) - {""}) >= FEWEST_RATERS


def rater_doubt(draws: CoordinateDraws, data: Rankings, first: Ints, second: Ints) -> RaterDoubt:
    """Answers whose rater is unknown count as one rater's."""
    draws.response.refuse_dot("claims about the raters' population", "pass population=False")
    if not has_enough_raters(data):
        raise ValueError(
            f"too few raters: a claim about their population needs {FEWEST_RATERS} or more, named "
            "in a rater column"
        )
    (names, raters), power = rater_numbers(data), draws.response.power
    what = f"following {len(names):,} raters' pulls on {len(first):,} distances"
    require_room(4 * len(names) * len(first), what, "use population=False")
    prior, surface = WeakPrior.around(shared_layout(draws)), Surface(Terms(draws, data))
    pulls = Pulls.at(joint_mode([surface], prior, [prior.mean])[0], surface, prior, raters)
    changes = relative_distances(pulls.layout, pulls.by_rater, first, second, power)[1]
    errors = errors_of(changes, pulls.shares)
    # If raters agreed, the scores' covariance would be the information.
    values, vectors = np.linalg.eigh(pulls.information)
    steps = cho_solve((pulls.root, True), vectors * np.sqrt(values.clip(0))).T[:, :-N_EXTRA]
    steps, excess = steps.reshape(-1, *pulls.layout.shape), (errors**2).sum(axis=0)
    for part in chunks(len(steps), len(first)):
        agreed = relative_distances(pulls.layout, steps[part], first, second, power)[1]
        excess -= (agreed**2).sum(axis=0)
    return RaterDoubt(errors, excess, degrees_of_freedom(pulls.shares))
