"""Posterior modes of the coordinates, at fixed values of the other parameters.

A joint mode over coordinates and sharpness overfits, so a learned sharpness is chosen by
cross-validation within the training answers.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.stats import ortho_group

from bayes_infotuple._kernels.compiled import interruptible
from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.progress import progress_bar
from bayes_infotuple.inference.matching import matched_forms
from bayes_infotuple.inference.scales import scale_starts
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.layouts.choice import layouts_of
from bayes_infotuple.model.spec import ModelSpec, response_of, typical_value
from bayes_infotuple.parts.priors import unconstrained_logp
from bayes_infotuple.posterior.alignment import axes_about_zero, centred, rotation_onto
from bayes_infotuple.response.distances import coordinate_gradient, pair_distances
from bayes_infotuple.response.forms import by_form
from bayes_infotuple.response.forms.base import Manner
from bayes_infotuple.response.forms.choices import Choices
from bayes_infotuple.response.fused import AnswerBlocks, fused_logp
from bayes_infotuple.response.paired import PairBlocks, paired_logp, suits_pairs

MAX_ITERATIONS = 2000
EXTRA_DIMENSIONS = 3
# A sharper likelihood than this is too rugged to unfold in.
_GENTLE_SHARPNESS = 4.0
ROUGH_TOLERANCE, _FINE_TOLERANCE = 1e-6, 1e-9
_SPENT = 1e-4
_TURNS = 50
_FOLDS, _ENOUGH_HELD_OUT = 5, 1000
_SHARPNESS_STEP, _MOST_SHARPNESS_STEPS = 1.5, 12


@dataclass(frozen=True)
class Optimum:
    coordinates: Floats
    loss: float  # the objective's value, in nats
    converged: bool


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = _FINE_TOLERANCE,
) -> Optimum:
    """L-BFGS on an objective that gives its value and its gradient at a layout."""

    def flat(values: Floats) -> tuple[float, Floats]:
        loss, gradient = objective(values.reshape(start.shape))
        return loss, gradient.ravel()

    options = {"maxiter": max_iterations, "maxfun": 20 * max_iterations, "ftol": tolerance}
    result = minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    # Rounding in float32 can end the line search where the slope has nothing left to give.
    is_spent = result.status == 2 and result.jac @ result.jac < _SPENT * abs(result.fun)
    return Optimum(
        result.x.reshape(start.shape), float(result.fun), bool(result.success or is_spent)
    )


def project(layout: Floats, dim: int, about_zero: bool = False) -> Floats:
    """Keep the ``dim`` leading principal components."""
    layout = layout if about_zero else centred(layout)
    return layout @ axes_about_zero(layout)[:, :dim]


class Landscape:
    """Minus the log posterior of the coordinates, up to a constant."""

    def __init__(self, spec: ModelSpec, data: Rankings, sharpness: float, lapse: float) -> None:
        self.spec, self.sharpness, self.lapse = spec, sharpness, lapse
        self.prior, self.response = layouts_of(spec, data.items), response_of(spec)
        self._blocks: AnswerBlocks | PairBlocks | None = None
        self._forms = [(x.form, x.gradient) for x in matched_forms(spec, data, lapse)]
        if (rows := dict(by_form(data)).get(Choices)) is not None:
            forced = data if len(rows) == len(data) else data[rows]
            if suits_pairs(self.response, forced, self.prior.n_axes):
                self._blocks = PairBlocks.of(forced)
            elif self.response.can_fuse(forced):
                self._blocks = AnswerBlocks.of(forced, None, self.prior.n_axes)
            else:
                form = Choices.of(forced, self.response)
                self._forms.append((form, partial(form.gradient, manner=Manner(lapse))))
        self.shared = {name: typical_value(spec, name) for name in spec.learned}

    def hold(self, values: Mapping[str, float]) -> None:
        self.shared, self.sharpness = (
            self.shared | dict(values),
            values.get("sharpness", self.sharpness),
        )

    @interruptible()
    def log_likelihood(self, coordinates: Floats) -> tuple[float, Floats]:
        """The value and its gradient."""
        scorer, total, gradient = self.response.scorer, 0.0, np.zeros(coordinates.shape)
        if self._blocks is not None:
            sharpness, lapse = np.array([[self.sharpness], [self.lapse]], float)
            layouts = np.ascontiguousarray(coordinates[None])
            if isinstance(self._blocks, PairBlocks):
                arrays = np.array([self.response.power]), *self._blocks
                found = paired_logp(layouts, sharpness[None], lapse, scorer.twin, *arrays)
            else:
                found = fused_logp(layouts, sharpness, lapse, scorer.twin, *self._blocks)
            total, gradient = float(found[0][0]), found[1][0]
        for form, gradient_of in self._forms:
            pairs = coordinates, form.first, form.second, np.array([self.response.power])
            scored = pair_distances(*pairs), self.sharpness, self.shared
            logp, by_score, _ = gradient_of(scorer.values(*scored))
            total += float(logp.sum())
            gradient += coordinate_gradient(by_score * scorer.slopes(*scored), scored[0], *pairs)
        return total, gradient

    def __call__(self, coordinates: Floats) -> tuple[float, Floats]:
        logp, gradient = self.log_likelihood(coordinates)
        penalty, pull = self.prior.penalty(coordinates, self.shared)
        return penalty - logp, pull - gradient

    def descend_roughly(self, start: Floats) -> Optimum:
        return minimise(self, start, tolerance=ROUGH_TOLERANCE)

    def random_layout(self, rng: np.random.Generator, extra_dimensions: int = 0) -> Floats:
        shape = (len(self.prior.items), self.prior.n_axes + extra_dimensions)
        layout = rng.normal(scale=self.prior.scale / 2, size=shape)
        layout[:, : self.prior.n_axes] += 0 if self.prior.mean is None else self.prior.mean
        return layout

    def unfolded_layout(self, rng: np.random.Generator) -> Floats:
        """Optimise with room to spare, where items can pass one another, and then flatten."""
        gentle = copy(self)
        gentle.sharpness = min(self.sharpness, _GENTLE_SHARPNESS)
        gentle.response, mean = self.response.free_to_turn, self.prior.mean
        roomy = gentle.descend_roughly(self.random_layout(rng, EXTRA_DIMENSIONS))
        flat = project(roomy.coordinates, self.prior.n_axes, self.response.is_dot)
        if self.response.fixes_axes:
            flat = self.turned_to_axes(flat, self.prior.n_axes, rng)
        return flat if mean is None else flat @ rotation_onto(flat, mean) + mean.mean(axis=0)

    def turned_to_axes(self, layout: Floats, n_axes: int, rng: np.random.Generator) -> Floats:
        """A layout that unfolded under Euclidean distances, with its first axes turned to suit."""
        turns = np.tile(np.eye(layout.shape[1]), (_TURNS, 1, 1))
        if n_axes > 1:
            turns[1:, :n_axes, :n_axes] = ortho_group.rvs(n_axes, _TURNS - 1, rng)
        return max(layout @ turns, key=lambda turned: self.log_likelihood(turned)[0])


@dataclass(frozen=True)
class Modes:
    spec: ModelSpec  # with the room for axes that was found
    optima: list[Optimum]  # best first
    sharpness: float
    lapse: float
    shared: Mapping[str, Any] = field(default_factory=dict)  # as in ChainStart
    jitter: Floats | None = None  # for each axis, where the usual would not do


def find_modes(
    spec: ModelSpec,
    data: Rankings,
    n_starts: int,
    rng: np.random.Generator,
    *,
    max_iterations: int = MAX_ITERATIONS,
    known: Sequence[Floats] = (),
    progressbar: bool = False,
) -> Modes:
    """Optimise from ``n_starts`` fresh starts, and from any ``known`` layouts.

    Unfolded starts nearly all reach one optimum, which is not always the best, so every second
    start is a random layout.
    """
    landscape = Landscape(
        spec, data, typical_value(spec, "sharpness"), typical_value(spec, "lapse")
    )
    scales = [landscape.prior.scale * x for x in scale_starts(data, landscape.prior.n_axes)]
    with progress_bar("Optimising", n_starts + 1, progressbar) as report:
        if validates_sharpness(spec, data):
            layout = landscape.unfolded_layout(rng)
            if scales:
                rough = map(landscape.descend_roughly, [layout, *scales])
                layout = min(rough, key=lambda optimum: optimum.loss).coordinates
            landscape.sharpness = _validated_sharpness(spec, data, layout, rng)
        optima = [minimise(landscape, layout, max_iterations) for layout in (*known, *scales)]
        for number in range(n_starts):
            report(number + 1)
            start = landscape.random_layout(rng) if number % 2 else landscape.unfolded_layout(rng)
            optima.append(minimise(landscape, start, max_iterations))
    optima.sort(key=lambda optimum: optimum.loss)
    return Modes(spec, optima, landscape.sharpness, landscape.lapse)


def can_validate(data: Rankings) -> bool:
    """With too few queries to cross-validate, what is learned stays at its prior median."""
    return bool(data.query_ids.max() >= 2 * _FOLDS)


def validates_sharpness(spec: ModelSpec, data: Rankings) -> bool:
    return "sharpness" in spec.learned and can_validate(data)


def validation_folds(
    spec: ModelSpec, data: Rankings, rng: np.random.Generator
) -> list[list[Landscape]]:
    """Pairs of training and held-out answers, with no query in common."""
    ids, typical = data.query_ids, [typical_value(spec, name) for name in ("sharpness", "lapse")]
    fold_of = rng.permutation(ids.max() + 1)[ids] % _FOLDS
    n_folds = min(_FOLDS, int(np.ceil(_ENOUGH_HELD_OUT * _FOLDS / len(data))))
    return [
        [Landscape(spec, data[rows], *typical) for rows in (fold_of != k, fold_of == k)]
        for k in range(n_folds)
    ]


def _validated_sharpness(
    spec: ModelSpec, data: Rankings, start: Floats, rng: np.random.Generator
) -> float:
    """Climb from the prior median to the best held-out log-likelihood plus log prior."""
    median, folds = typical_value(spec, "sharpness"), validation_folds(spec, data, rng)
    layouts = [start] * len(folds)

    def merit(sharpness: float) -> float:
        total = unconstrained_logp(spec.priors["sharpness"], sharpness)
        for k, (training, held_out) in enumerate(folds):
            training.sharpness = held_out.sharpness = sharpness
            layouts[k] = training.descend_roughly(layouts[k]).coordinates
            total += held_out.log_likelihood(layouts[k])[0]
        return total

    best, best_merit = median, merit(median)
    for step in (_SHARPNESS_STEP, 1 / _SHARPNESS_STEP):
        for _ in range(_MOST_SHARPNESS_STEPS):
            if (next_merit := merit(best * step)) <= best_merit:
                break
            best, best_merit = best * step, next_merit
        if best != median:
            break
    return best
