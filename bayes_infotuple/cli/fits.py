"""Commands that make or use a saved fit."""

import json
import secrets
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import bayes_infotuple as bi
from bayes_infotuple._support.files import check_writable
from bayes_infotuple.cli.answers import Answers, Reader, reads_answers
from bayes_infotuple.cli.encoding import Encoders, features_for
from bayes_infotuple.cli.options import (
    Candidates,
    Dim,
    Model,
    Quiet,
    Seed,
    check_output,
    chosen_model,
    given,
)

FitFile = Annotated[Path, Argument(metavar="FIT", help="A saved fit.")]


@reads_answers
def fit(
    read: Reader,
    answers: Answers,
    out: Annotated[Path, Option(help="The netCDF file to write.")],
    dim: Dim = None,
    method: Annotated[str, Option(help="mcmc, gaussian or advi.")] = "mcmc",
    likelihood: Annotated[str | None, Option(help="plackett-luce (the default) or chain.")] = None,
    raters: Annotated[
        str | None, Option(help="pooled (the default), reliability or individual.")
    ] = None,
    features: Annotated[Path | None, Option(help="A CSV file: item, then its features.")] = None,
    encode: Annotated[
        str | None,
        Option(
            metavar="FOLDER|labels",
            help="Encode the items' images or sounds, or their labels, as the features.",
        ),
    ] = None,
    encoder: Encoders = None,
    similarity: Annotated[
        str | None, Option(help="power (the default), exponential, gaussian or dot.")
    ] = None,
    axes: Annotated[
        str | None, Option(help="normal (the default), or sparse, which brings --similarity dot.")
    ] = None,
    distance: Annotated[
        str | None, Option(help="euclidean (the default), city-block or a Minkowski power.")
    ] = None,
    model: Model = None,
    mu: Annotated[float | None, Option(help="The score's offset.  [default: 0.5]")] = None,
    sharpness: Annotated[float | None, Option(help="Fix it here instead of learning it.")] = None,
    draws: Annotated[int | None, Option(help="Draws per chain.  [default: 1000]")] = None,
    max_draws: Annotated[
        int | None,
        Option(help="mcmc: lengthen unconverged chains up to this.  [default: 8000, or --draws]"),
    ] = None,
    tune: Annotated[int | None, Option(help="mcmc: tuning steps.  [default: 500]")] = None,
    chains: Annotated[int | None, Option(help="mcmc: chains.  [default: 4]")] = None,
    target_accept: Annotated[float | None, Option(help="mcmc.  [default: 0.8]")] = None,
    max_treedepth: Annotated[int | None, Option(help="mcmc.  [default: 6]")] = None,
    sampler: Annotated[
        str | None, Option(help="mcmc: nuts, langevin, or auto (the default), which goes by size.")
    ] = None,
    thin: Annotated[int | None, Option(help="langevin: steps to a draw.  [default: 5]")] = None,
    n_starts: Annotated[int | None, Option(help="Optimisations to start from.")] = None,
    max_iterations: Annotated[int | None, Option(help="gaussian, advi: the step limit.")] = None,
    sigma: Annotated[float | None, Option(help="gaussian.  [default: the paper's]")] = None,
    centre: Annotated[str | None, Option(help="gaussian: map, triplets, mds, mds-exact.")] = None,
    seed: Seed = None,
    quiet: Quiet = False,
) -> None:
    """Fit an embedding to answers, save it, and print its diagnostics and findings."""
    from bayes_infotuple._support.progress import announce
    from bayes_infotuple.analysis.findings import findings_of
    from bayes_infotuple.inference.methods import saved_bytes

    check_output(out, *answers, model, features)
    if encoder and encode is None:
        raise ValueError("--encoder needs --encode, with a folder or the word labels")
    if encode is not None and features is not None:
        raise ValueError("--encode makes the features, so it cannot go with --features")
    if dim is None and model is None:
        dim = "auto"
    embedding = chosen_model(
        model,
        dim=dim,
        likelihood=likelihood,
        mu=mu,
        sharpness=sharpness,
        raters=raters,
        features=features,
        similarity=similarity or ("dot" if axes == "sparse" else None),
        axes=axes,
        distance=distance,
    )
    data = read(answers)
    print(data, flush=True)
    options = given(
        draws=draws,
        max_draws=max_draws,
        tune=tune,
        chains=chains,
        target_accept=target_accept,
        max_treedepth=max_treedepth,
        sampler=sampler,
        thin=thin,
        n_starts=n_starts,
        max_iterations=max_iterations,
        sigma=sigma,
        centre=centre,
    )
    check_writable(out, saved_bytes(embedding, data, method, options))
    if encode is not None:
        embedding = embedding.replace(features=features_for(data.items, encode, encoder, quiet))
    print(embedding, flush=True)
    posterior = embedding.fit(data, method, random_seed=seed, progressbar=not quiet, **options)
    with announce("Saving", not quiet):
        _save_somewhere(posterior, out)
    print(f"Saved {out} (seed {posterior.random_seed}).", flush=True)
    print(posterior.diagnose(progressbar=not quiet), flush=True)
    print(findings_of(posterior, only_learned=True, progressbar=not quiet))
    if embedding.axes == "sparse":
        for axis, top in posterior.axis_table().top_items.items():
            print(f"Axis {axis}: {', '.join(top)}")


def _save_somewhere(posterior: "bi.Posterior", out: Path) -> None:
    """The disk may have filled, or gone, while the fit ran."""
    try:
        posterior.save(out)
    except OSError as error:
        spare = Path(tempfile.gettempdir(), f"{out.stem}-{secrets.token_hex(4)}.nc")
        try:
            posterior.save(spare)
        except OSError:
            raise error from None
        raise OSError(f"{error}. The fit is kept as {spare}; move it somewhere safe") from error


@reads_answers
def score(
    read: Reader,
    fit_file: FitFile,
    answers: Answers,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a fit on held-out answers."""
    from bayes_infotuple.data.tasks import ODD
    from bayes_infotuple.posterior.first_choices import first_choice_accuracy

    posterior, held_out = bi.load(fit_file), read(answers)
    scores = asdict(posterior.score(held_out))
    # The field's own measure for this task, where the accuracy over pairs would flatter.
    if (held_out.tasks == ODD).all() and held_out.ties is None:
        scores["odd_one"] = first_choice_accuracy(posterior.first_choices(held_out))
    lines = (f"{name:<10} {value:.4f}" for name, value in scores.items())
    print(json.dumps(scores) if as_json else "\n".join(lines))


def export(
    fit_file: FitFile,
    out: Annotated[Path, Option(help="The .txt, .npy or .npz file to write.")],
    names: Annotated[
        Path | None, Option(metavar="FILE", help="Each row's item, one a line.")
    ] = None,
) -> None:
    """Write a dot-product embedding as SPoSE and VICE write theirs."""
    check_output(out, fit_file, names)
    bi.load(fit_file).export(out, items=names)
    print(f"Wrote {out}")


def suggest(
    context: Context,
    fit_file: FitFile,
    out: Annotated[Path, Option(help="The CSV file to write.")],
    tuple_size: Annotated[int, Option(help="Items in a query, counting the head.")] = 5,
    task: Annotated[
        str, Option(help="rank, pick, odd-one-out, most-central, quadruplet or rating.")
    ] = "rank",
    ties: Annotated[bool, Option("--ties", help="Raters will be able to tie.")] = False,
    ranked: Annotated[
        int | None, Option(help="Raters rank only this many.  [default: all]")
    ] = None,
    queries: Annotated[int | None, Option(help="How many.  [default: one per head]")] = None,
    head: Annotated[list[str] | None, Option(help="Ask about this head; repeatable.")] = None,
    criterion: Annotated[
        str | None, Option(help="variance, information or auto (the default).")
    ] = None,
    candidates: Candidates = None,
    omega: Annotated[float | None, Option(help="Or this share of all bodies.")] = None,
    seed: Seed = None,
    quiet: Quiet = False,
) -> None:
    """Write the most informative next queries."""
    from bayes_infotuple._support.checks import counted
    from bayes_infotuple.data.questions import USUAL_SIZE
    from bayes_infotuple.io.csv_files import write_csv

    check_output(out, fit_file)
    is_usual = getattr(context.get_parameter_source("tuple_size"), "name", "") == "DEFAULT"
    chosen = bi.select_queries(
        bi.load(fit_file),
        USUAL_SIZE if is_usual else tuple_size,
        task=task,
        ties=ties,
        n_ranked=ranked,
        n_queries=queries,
        heads=head or None,
        n_candidates=candidates,
        omega=omega,
        random_seed=seed,
        progressbar=not quiet,
        **given(criterion=criterion),
    )
    write_csv(chosen, out)
    count, nats = counted(len(chosen), "query"), chosen.information.mean()
    print(f"Wrote {count} to {out}, with {nats:.2f} nats of information on average.")


@reads_answers
def report(
    read: Reader,
    fit_files: Annotated[list[Path], Argument(metavar="FIT...", help="Saved fits.")],
    out: Annotated[Path, Option(help="The HTML file to write.")],
    held_out: Annotated[
        list[Path] | None, Option(help="Answers that no fit has seen; repeatable.")
    ] = None,
    title: Annotated[str | None, Option(help="The page's title.")] = None,
    note: Annotated[str | None, Option(help="A line under it, such as the data's source.")] = None,
    images: Annotated[
        Path | None, Option(help="A folder of the items' images, to show in the embedding.")
    ] = None,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Write an HTML report. Several fits are compared with the first MCMC one."""
    from bayes_infotuple.io.stimuli import bitmaps_of

    check_output(out, *fit_files, *held_out or ())
    has_distinct_stems = len({path.stem for path in fit_files}) == len(fit_files)
    fits = {path.stem if has_distinct_stems else str(path): bi.load(path) for path in fit_files}
    items = next(iter(fits.values())).items
    bi.report(
        fits,
        out,
        thumbnails=None if images is None else bitmaps_of(items, images, not quiet),
        held_out=read(held_out) if held_out else None,
        random_seed=seed,
        progressbar=not quiet,
        **given(title=title, note=note),
    )
    print(f"Wrote {out}")
