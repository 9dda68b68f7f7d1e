"""Refitting a posterior as answers arrive, in a simulation or in a study."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.checks import next_seed
from bayes_infotuple._support.threads import single_threaded_blas
from bayes_infotuple.data.questions import Question
from bayes_infotuple.data.tasks import RATING
from bayes_infotuple.embedding import EmbeddingModel
from bayes_infotuple.inference.chains import compile_model
from bayes_infotuple.inference.methods import fit_posterior
from bayes_infotuple.inference.warm import WARM_OPTIONS, WarmChains
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.layouts.choice import layouts_of
from bayes_infotuple.model.raters import rater_numbers
from bayes_infotuple.model.spec import response_of
from bayes_infotuple.posterior.posterior import Posterior

# Each posterior's method and options.
POSTERIORS: dict[str, tuple[str, dict[str, Any]]] = {
    "mcmc": ("mcmc", {}),
    "gaussian": ("gaussian", {}),
    "triplets": ("gaussian", {"centre": "triplets"}),
    "mds": ("gaussian", {"centre": "mds"}),
    "advi": ("advi", {}),
}


class Refitter:
    """Refits one kind of posterior, each time starting from where the last fit ended.

    Raters are pooled until there are two, and always by a ``gaussian`` posterior.
    """

    def __init__(self, model: EmbeddingModel, posterior: str, rng: np.random.Generator) -> None:
        response_of(model).refuse_dot("refits between rounds", "call fit and select_queries")
        self.model, self.rng = model, rng
        self.method, self.options = POSTERIORS[posterior]
        self._chains = WarmChains(model, rng, WARM_OPTIONS)
        self._pooled = model if model.raters == "pooled" else model.replace(raters="pooled")
        self._layouts: list[Floats] = []

    def prepare(
        self, items: tuple[str, ...], question: Question, earlier: Rankings | None, has_raters: bool
    ) -> None:
        """Compile, and try the model's own parts, before the next answer is paid for."""
        layouts_of(self.model, items)
        response_of(self.model).scorer.curve()
        if self.method == "mcmc":
            coming = _made_up_answers(items, question, has_raters)
            data = earlier + coming if earlier else coming
            compile_model(self._model_for(data), data)

    def refit(self, data: Rankings) -> Posterior:
        if self.method == "mcmc":
            response_of(self.model).check_answers(data)
            if (model := self._model_for(data)) != self._chains.spec:
                self._chains = WarmChains(model, self.rng, WARM_OPTIONS)
            with single_threaded_blas():
                groups = self._chains.refit(data)
            self._layouts = [state.coordinates for state in self._chains.states]
            return Posterior(groups, data, model, method="mcmc", settings=asdict(WARM_OPTIONS))
        # One fresh start each round competes with the last layout, which may be folded.
        options = {**self.options, "n_starts": 1} if self._layouts else self.options
        fit = self._fit(data, options, next_seed(self.rng), progressbar=False)
        self._layouts = [fit.mean_coordinates().to_numpy()]
        return fit

    def finisher(self, seed: int, progressbar: bool) -> Callable[[Rankings], Posterior]:
        """A function that makes the full fit, with the method's default options."""
        return partial(self._fit, options=self.options, seed=seed, progressbar=progressbar)

    def _fit(
        self, data: Rankings, options: dict[str, Any], seed: int, progressbar: bool
    ) -> Posterior:
        model = self._model_for(data)
        return fit_posterior(model, data, self.method, options, seed, progressbar, self._layouts)

    def _model_for(self, data: Rankings) -> EmbeddingModel:
        can_differ = self.method != "gaussian" and len(rater_numbers(data)[0]) > 1
        return self.model if can_differ else self._pooled


def _made_up_answers(items: tuple[str, ...], question: Question, has_raters: bool) -> Rankings:
    """Two, which need the same compiled model as real ones will."""
    tuples = np.tile(np.arange(question.tuple_size), (2, 1))
    return Rankings(
        items,
        tuples[:, 0],
        tuples[:, 1:],
        np.full(2, question.n_ranked),
        raters=np.array(["one", "another"], object) if has_raters else None,
        tasks=np.array(question.task),
        ratings=np.array([1.0, 7.0]) if question.task == RATING else None,
        ties=np.zeros(2, np.int64) if question.ties else None,
    )
