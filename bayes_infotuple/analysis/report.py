"""One self-contained HTML file about a fit, or several."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.arrays import random_rows
from bayes_infotuple._support.checks import Seed, counted, generator, resolve_seed
from bayes_infotuple._support.files import PathLike, check_writable
from bayes_infotuple._support.progress import progress_bar
from bayes_infotuple.analysis import checks, report_figures
from bayes_infotuple.analysis.arguments import model_or_default
from bayes_infotuple.analysis.axes_section import axis_rows
from bayes_infotuple.analysis.citations import cited_in
from bayes_infotuple.analysis.comparison import (
    Comparison,
    Fits,
    compare_posteriors,
    main_fit,
    named_fits,
)
from bayes_infotuple.analysis.drawing.layout import check_colors
from bayes_infotuple.analysis.drawing.marks import Thumbnails, checked_thumbnails
from bayes_infotuple.analysis.findings import Findings, findings_of
from bayes_infotuple.analysis.methods_section import paragraphs
from bayes_infotuple.analysis.methods_text import task_counts
from bayes_infotuple.analysis.pages import write_page
from bayes_infotuple.data.rankings import require_rankings
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.content import has_projection
from bayes_infotuple.model.spec import alignment_of
from bayes_infotuple.posterior import loo
from bayes_infotuple.posterior.groups import scalars_of
from bayes_infotuple.posterior.leakage import leak_between
from bayes_infotuple.posterior.posterior import Posterior, draws_of, kind_of
from bayes_infotuple.posterior.rater_kinds import RaterKinds
from bayes_infotuple.posterior.recognition import doubt_about
from bayes_infotuple.posterior.tables import summarise

# A predictive p-value this near 0 or 1 is reported as a misfit.
_MISFIT_P = 0.01
_WORST_ROWS = 8
_MOST_FEATURES, _MOST_RATERS = 20, 200
# The checks take a random sample of larger data; it puts a share within 0.004 (one SE).
_MOST_CHECKED_ANSWERS = 20_000
_MOST_LEFT_OUT = 5000
_USUAL_BYTES = 2_000_000


def report(
    fits: Fits,
    path: PathLike,
    *,
    held_out: Rankings | None = None,
    title: str = "Similarity embedding",
    note: str = "",
    colors: dict[str, Any] | None = None,
    thumbnails: Thumbnails = None,
    random_seed: Seed = 0,
    progressbar: bool = True,
) -> Path:
    """Write an HTML report that opens offline, and return its path.

    It opens with its findings in plain sentences. Then come the verdict on the fit, the data, the
    model, the embedding, the raters, ArviZ's diagnostics, predictive checks, versions and seeds,
    and a methods paragraph.

    Parameters
    ----------
    fits : Posterior, or a dict or list of them
        The first MCMC fit is the subject, and the others are compared with it.
    path : path
    held_out : Rankings, optional
        Answers that no fit has seen. Adds scores and an out-of-sample reliability diagram.
    title, note : str
        The note stands under the title: the place for the data's source.
    colors, thumbnails : optional
        As for `plots.embedding`.
    random_seed : int
        For the checks and the comparison, and the samples that they take of large data.
    progressbar : bool

    Returns
    -------
    Path

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> rater = bi.oracles.Deterministic(bi.oracles.random_layout(12, random_seed=0))
    >>> run = bi.run_active(rater, rater.items, rounds=2, strategy="gaussian", random_seed=0)
    >>> bi.report(run.posterior, "report.html")  # doctest: +SKIP
    """
    path = check_writable(path, _USUAL_BYTES)
    fits, seed = named_fits(fits), resolve_seed(random_seed)
    subject = main_fit(fits)
    fit = fits[subject]
    check_colors(fit, colors)
    thumbnails = checked_thumbnails(fit.items, thumbnails)
    if held_out is not None:
        held_out = require_rankings("held_out", held_out).with_items(fit.items)
        for each in fits.values():
            kind_of(each).response.check_answers(held_out)

    page: dict[str, Any] = {"title": title, "note": note, "fits": fits, "fit": fit, "seed": seed}
    with progress_bar("Writing the report", 6, progressbar) as done:
        comparison = None
        if len(fits) > 1:
            comparison = compare_posteriors(
                fits, held_out=held_out, random_seed=seed, progressbar=False
            )
        done(1)
        page |= _describe(fit, findings_of(fit, seed)) | {
            "comparison": comparison,
            "subject": subject,
        }
        done(2)
        checked = fit.data[random_rows(len(fit.data), _MOST_CHECKED_ANSWERS, generator(seed))]
        page |= _check(fit, checked, seed)
        done(3)
        page |= _predict(fit, checked, held_out, comparison)
        done(4)
        page["loo"] = _loo(fit, seed)
        done(5)
        page["figures"] = report_figures.draw_all(page, colors, thumbnails)
    page["axis_rows"] = axis_rows(fit, thumbnails)
    page["methods"] = paragraphs([{subject: fit} | fits])
    page["references"] = cited_in(" ".join(page["methods"]))
    return write_page("report.html.jinja", page, path)


def _describe(fit: Posterior, findings: Findings) -> dict[str, Any]:
    data, diagnosis = fit.data, fit.diagnose(progressbar=False)
    counts = data.answers_per_item()
    sizes = pd.Series(data.tuple_sizes).value_counts().sort_index()
    facts = {
        "Items": f"{len(data.items):,}",
        "Answers": f"{len(data):,}",
        "Distinct queries": f"{data.query_ids.max() + 1:,}",
        "Tuple sizes": ", ".join(f"{size} ({counted(n, 'answer')})" for size, n in sizes.items()),
        "Tasks": ", ".join(f"{count:,} {task}" for task, count in task_counts(data).items()),
        "Answers per item": f"{counts.min():,} to {counts.max():,}, "
        f"median {np.median(counts):,.0f}",
    }
    if data.raters is not None:
        facts["Raters"] = f"{len(set(data.raters) - {''}):,}"
    if data.seconds is not None and np.isfinite(data.seconds).any():
        facts["Median seconds per answer"] = f"{np.nanmedian(data.seconds):.1f}"
    kind, parameters = kind_of(fit), None
    if kind.has_coordinate_draws and (scalars := scalars_of(kind.groups["posterior"])):
        parameters = summarise(np.array([x.ravel() for x in scalars.values()]), 0.9).set_axis(
            list(scalars)
        )
    worst = None
    if diagnosis.table is not None:
        worst = diagnosis.table.sort_values("r_hat", ascending=False).head(_WORST_ROWS)
    kinds = fit.rater_kinds() if fit.model.raters == "individual" else None
    return {
        "facts": facts,
        "kind": kind,
        "findings": findings,
        "dimensions": findings.dimensions,
        "alignment": alignment_of(fit.model),
        "doubt": doubt_about(fit.settings),
        "parameters": parameters,
        "diagnosis": diagnosis,
        "worst": worst,
        "raters": None if findings.raters is None else _raters(findings.raters.copy(), kinds),
        "rater_kinds": kinds,
        "most_raters": _MOST_RATERS,
        "content": None if findings.content is None else findings.content.drop(columns="prob"),
        "relevances": _relevances(fit),
    }


def _raters(table: pd.DataFrame, kinds: RaterKinds | None) -> pd.DataFrame:
    """Flagged raters first."""
    if kinds and kinds.estimate > 1:
        table.insert(0, "kind", kinds.kind)
    table = table.rename(index={"": "(not named)"})
    for name in ("sharpness", "lapse"):
        if name in table:
            parts = zip(
                table[name], table.pop(f"{name}_lower"), table.pop(f"{name}_upper"), strict=True
            )
            table[name] = [f"{mean:.2f} ({low:.2f} to {high:.2f})" for mean, low, high in parts]
    table.insert(0, "flag", table.pop("flag"))
    return table.sort_values("flag", ascending=False, key=lambda flag: flag != "", kind="stable")


def _relevances(fit: Posterior) -> pd.DataFrame | None:
    if not has_projection(fit.model) or not kind_of(fit).has_coordinate_draws:
        return None
    return fit.feature_table().drop(columns="prob").nlargest(_MOST_FEATURES, "mean")


def _check(fit: Posterior, checked: Rankings, seed: int) -> dict[str, Any]:
    options: dict[str, Any] = {"random_seed": seed, "progressbar": False}
    posterior = checks.posterior_predictive(fit, checked, **options)
    graded = checks.ratings_and_ties(fit, checked, **options)

    def is_misfit(table: pd.DataFrame) -> pd.Series:
        return (table.p_value - 0.5).abs() > 0.5 - _MISFIT_P

    return {
        "checked": checked,
        "posterior_check": posterior,
        "misfit_ranks": list(posterior.index[is_misfit(posterior)]),
        "tasks": checks.task_agreement(fit, **options) if len(set(fit.data.tasks)) > 1 else None,
        "graded": graded,
        "graded_misfits": list(graded.index[is_misfit(graded)].unique("measure")),
        "prior_check": checks.prior_predictive(model_or_default(fit.model), checked, **options),
    }


def _predict(
    fit: Posterior, checked: Rankings, held_out: Rankings | None, comparison: Comparison | None
) -> dict[str, Any]:
    if held_out is None:
        return {"score": None, "reliability": checks.reliability(fit, checked), "leak": ""}
    leak = leak_between(fit.data, held_out)
    if comparison is None:
        reliability = checks.reliability(fit, held_out)
        return {"score": fit.score(held_out), "reliability": reliability, "leak": leak}
    scores = comparison.summary.loc[comparison.reference]
    return {"score": scores.to_dict(), "reliability": comparison.calibration, "leak": leak}


def _loo(fit: Posterior, seed: int) -> Any:
    is_judged = fit.diagnose(progressbar=False).table is not None
    if not is_judged or draws_of(fit).n_draws < loo.LEAST_DRAWS:
        return None
    # The table that ArviZ prints holds the same warning.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return fit.loo(_MOST_LEFT_OUT, random_seed=seed, progressbar=False)
