"""The command that compares two groups."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bayes_infotuple as bi
from bayes_infotuple.cli.answers import Reader, reads_answers
from bayes_infotuple.cli.options import Dim, Model, Quiet, Seed, check_output, chosen_model, given


@reads_answers
def contrast(
    read: Reader,
    answers: Annotated[
        list[Path],
        Argument(metavar="ANSWERS", help="A file for each group, or one with a group column."),
    ],
    out: Annotated[Path, Option(help="The HTML file to write.")],
    between: Annotated[
        tuple[str, str] | None, Option(help="Which two groups, and in which order.")
    ] = None,
    different_raters: Annotated[
        bool, Option("--different-raters", help="One name in both groups is two people.")
    ] = False,
    alpha: Annotated[float, Option(help="The error rate.")] = 0.05,
    dim: Dim = None,
    model: Model = None,
    method: Annotated[str, Option(help="For the shared space: mcmc, gaussian or advi.")] = "mcmc",
    draws: Annotated[int | None, Option(help="Draws per chain.  [default: 1000]")] = None,
    images: Annotated[Path | None, Option(help="A folder of the items' images.")] = None,
    title: Annotated[str | None, Option(help="The page's title.")] = None,
    note: Annotated[str | None, Option(help="A line under it, such as the data's source.")] = None,
    scheduler: Annotated[
        str | None, Option(help="A Dask scheduler's address, for the relabellings.")
    ] = None,
    seed: Seed = None,
    quiet: Quiet = False,
) -> None:
    """Say whether two groups or conditions see the items differently, and where."""
    from bayes_infotuple.analysis.drawing.marks import checked_thumbnails

    check_output(out, *answers, model)
    if len({path.resolve() for path in answers}) < len(answers):
        raise ValueError("a file is given twice; give one for each group")
    embedding = chosen_model(model, dim="auto" if dim is None and model is None else dim)
    has_distinct_stems = len({path.stem for path in answers}) == len(answers)
    groups = {path.stem if has_distinct_stems else str(path): read([path]) for path in answers}
    items = list(dict.fromkeys(item for data in groups.values() for item in data.items))
    thumbnails = checked_thumbnails(items, images)
    found = bi.compare_groups(
        groups if len(groups) > 1 else groups.popitem()[1],
        model=embedding,
        between=between,
        same_raters=not different_raters,
        alpha=alpha,
        method=method,
        scheduler=scheduler,
        random_seed=seed,
        progressbar=not quiet,
        **given(draws=draws),
    )
    print(found, flush=True)
    bi.report_contrast(found, out, thumbnails=thumbnails, **given(title=title, note=note))
    print(f"Wrote {out} (seed {found.random_seed}).")
