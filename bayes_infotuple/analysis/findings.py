"""What a fit found, in plain sentences, for the report and the commands."""

from typing import NamedTuple

import pandas as pd

from bayes_infotuple._support.checks import Seed, counted, name_some
from bayes_infotuple.analysis.arguments import model_or_default
from bayes_infotuple.analysis.guessing import Predictability, against_guessing
from bayes_infotuple.model.spec import AUTO
from bayes_infotuple.posterior.content import content_sentences
from bayes_infotuple.posterior.dimensions import Dimensionality
from bayes_infotuple.posterior.posterior import Posterior, kind_of

_MOST_NAMED_RATERS = 10


class Findings(NamedTuple):
    """A part that is None was not looked at."""

    fit: Posterior
    predictability: Predictability
    dimensions: Dimensionality | None
    content: pd.DataFrame | None
    raters: pd.DataFrame | None

    @property
    def is_sound(self) -> bool:
        return bool(self.predictability.has_structure) and self.fit.diagnose(progressbar=False).ok

    @property
    def sentences(self) -> list[str]:
        """What the answers show, and last what to do next."""
        found = [self.predictability.verdict]
        if self.predictability.has_structure is False:
            found.append("The map, its distances and its dimensions may be no more than noise.")
        else:
            found += [*self._of_dimensions(), *self._of_content()]
        return [*found, *self._of_raters(), f"Next: {self._next_step()}"]

    def __str__(self) -> str:
        return "\n".join(self.sentences)

    @property
    def _flags(self) -> pd.Series:
        return pd.Series() if self.raters is None else self.raters.flag[self.raters.flag != ""]

    def _of_dimensions(self) -> list[str]:
        if self.dimensions is None:
            return []
        verdict = self.dimensions.verdict
        opening = "The dimension is" if verdict.startswith("Unsure") else "The answers support"
        return [f"{opening} {verdict[0].lower()}{verdict[1:]}"]

    def _of_content(self) -> list[str]:
        if self.content is None:
            return []
        scale = "At 1, content alone would place a new item; at 0, it is of no use."
        return [" ".join([*content_sentences(self.content), scale])]

    def _of_raters(self) -> list[str]:
        if self.raters is None:
            return []
        flags, everyone = self._flags, counted(len(self.raters), "rater")
        named = [f"Rater {x!r} {flag}." for x, flag in flags.head(_MOST_NAMED_RATERS).items()]
        if len(flags) > len(named):
            named.append(f"The other flagged raters are {name_some(flags.index[len(named) :])}.")
        if named:
            return [" ".join([f"Flagged: {len(flags):,} of {everyone}.", *named])]
        if self.fit.model.raters != "pooled":
            return [f"None of the {everyone} is flagged for inattention."]
        return [
            f"This fit pools its {everyone}. To find any who answer at random, fit with "
            'raters="reliability".'
        ]

    def _next_step(self) -> str:
        fit, has_structure = self.fit, self.predictability.has_structure
        if has_structure is None:
            return "ask other queries, if there are any. Nothing yet shows that the map is right."
        if not has_structure:
            return (
                "check that the right columns were read, and that raters understood the task. If "
                "so, ask more queries: many items, or raters who disagree, need many answers."
            )
        if not fit.diagnose(progressbar=False).ok:
            return "the fit failed its diagnostics, so follow their advice before you rely on it."
        if fit.diagnose(progressbar=False).warnings:
            return "follow the advice in the diagnostics' warnings, which are about the answers."
        if len(self._flags):
            return "fit again without the flagged raters, and see whether your conclusions hold."
        if not kind_of(fit).is_exact:
            return f'this {fit.method} fit is approximate; before you publish, use method="mcmc".'
        is_chosen = fit.model.dim != AUTO and fit.model.coordinate_prior is None
        if is_chosen and not (self.dimensions and self.dimensions.is_sure):
            return f'fit with dim="auto", to learn whether dim={fit.model.dim} is right.'
        return (
            "if the intervals are too wide for your purpose, 'bayes-infotuple plan' says what more "
            "answers would buy, and 'bayes-infotuple suggest' which queries to ask."
        )


def findings_of(
    fit: Posterior, seed: Seed = 0, *, only_learned: bool = False, progressbar: bool = False
) -> Findings:
    """``only_learned`` passes over a fixed dimension and pooled raters, which take time."""
    model, raters = model_or_default(fit.model), fit.data.raters
    has_dimensions = model.dim == AUTO or not only_learned
    has_content = model.features is not None and kind_of(fit).has_coordinate_draws
    has_raters = model.raters != "pooled" or not only_learned
    has_raters &= raters is not None and len(set(raters)) > 1
    return Findings(
        fit,
        against_guessing(fit.data, model=model, random_seed=seed, progressbar=progressbar),
        fit.dimensionality(progressbar=progressbar) if has_dimensions else None,
        fit.content_table() if has_content else None,
        fit.rater_table() if has_raters else None,
    )
