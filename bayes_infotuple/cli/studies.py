"""The ``study`` commands."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import bayes_infotuple as bi
from bayes_infotuple.cli.answers import Reader, reads_answers
from bayes_infotuple.cli.options import Dim, Model, Quiet, Seed, check_output, chosen_model, given

app = Typer(help="Collect answers from people.", no_args_is_help=True, rich_markup_mode=None)

_ITEMS = "A folder of images or sounds, or a text file with a label a line."
File = Annotated[Path, Argument(help="The study's file.", metavar="STUDY")]
TupleSizes = Annotated[
    list[int] | None, Option(help="Counts the head. Repeat it to mix sizes.  [default: 5]")
]
Ranked = Annotated[
    int | None, Option("--ranked", help="Raters rank only this many.  [default: all]")
]
HeldOut = Annotated[float | None, Option(help="The share held out.  [default: 0.15]")]
BatchSize = Annotated[int | None, Option(help="One repeat included.  [default: 25]")]
Agreement = Annotated[
    float | None,
    Option(
        help="The share of pairs that a repeat must keep, or its batch is excluded.  [default: 1]"
    ),
]
Expiry = Annotated[float | None, Option(help="Until a query is abandoned.  [default: 30]")]
Method = Annotated[str | None, Option(help="Of the live refits: mcmc, gaussian or advi.")]
Title = Annotated[str | None, Option(help="The page's title.")]
Instructions = Annotated[Path | None, Option(help="A text file, shown before the first query.")]
Question = Annotated[str | None, Option(help="The words above each query.")]
Refit = Annotated[bool, Option(help="Refit, so that queries are chosen actively.")]


def _text_of(path: Path | None) -> str | None:
    from bayes_infotuple.study.stimuli import read_text

    return None if path is None else read_text(path.expanduser())


def _mention_exclusions(study: "bi.Study") -> None:
    if count := study.status().answers["excluded"]:
        print(
            f"{count:,} answers are excluded, by a failed repeat or by hand. They stay in the "
            "study: see study configure --min-agreement, and study answers --all."
        )


@app.command()
@reads_answers
def create(
    read: Reader,
    file: File,
    items: Annotated[Path | None, Option(help=_ITEMS)] = None,
    initial: Annotated[list[Path] | None, Option(help="Answers to start from; repeatable.")] = None,
    tuple_size: TupleSizes = None,
    n_ranked: Ranked = None,
    dim: Dim = None,
    model: Model = None,
    burn_in: Annotated[
        int | None, Option(help="Random triplets per head.  [default: 5, or 0 with --initial]")
    ] = None,
    held_out: HeldOut = None,
    batch_size: BatchSize = None,
    min_agreement: Agreement = None,
    expire_minutes: Expiry = None,
    method: Method = None,
    title: Title = None,
    instructions: Instructions = None,
    question: Question = None,
    seed: Seed = None,
    quiet: Quiet = False,
) -> None:
    """Start a study in a new file."""
    if items is None and not initial:
        raise ValueError("give --items, --initial or both")
    study = bi.Study.create(
        file,
        items,
        model=chosen_model(model, dim=dim),
        initial=read(initial) if initial else None,
        burn_in=burn_in,
        random_seed=seed,
        progressbar=not quiet,
        **given(
            tuple_size=tuple_size or None,
            n_ranked=n_ranked,
            held_out=held_out,
            batch_size=batch_size,
            min_agreement=min_agreement,
            expire_minutes=expire_minutes,
            method=method,
            title=title,
            instructions=_text_of(instructions),
            question=question,
        ),
    )
    print(f"Created {file} with {len(study.items):,} items. Next: study serve, or study export.")


@app.command()
def serve(
    file: File,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(help="0 picks a free one.")] = 8000,
    batches: Annotated[int, Option(help="How many each rater answers.")] = 1,
    completion_code: Annotated[
        str | None, Option(help="One for everyone, as on Prolific.  [default: one a rater]")
    ] = None,
    completion_url: Annotated[str | None, Option(help="A link to follow at the end.")] = None,
    token: Annotated[
        str | None,
        Option(envvar="BAYES_INFOTUPLE_TOKEN", help="For status and downloads.  [default: random]"),
    ] = None,
    rate_limit: Annotated[float, Option(help="Requests a second from one rater.")] = 10,
    refit: Refit = True,
) -> None:
    """Serve the raters' web page, and refit in the background."""
    bi.Study.open(file).serve(
        host,
        port,
        batches=batches,
        completion_code=completion_code,
        completion_url=completion_url,
        token=token,
        rate_limit=rate_limit,
        refit=refit,
    )


@app.command()
def export(
    file: File,
    out: Annotated[Path, Option(help="A new CSV file.")],
    batches: Annotated[int, Option(help="How many.")] = 1,
    wide: Annotated[bool, Option("--wide", help="A row per batch, for MTurk.")] = False,
    expire_days: Annotated[float, Option(help="Until the queries are abandoned.")] = 7,
    refit: Refit = True,
    quiet: Quiet = False,
) -> None:
    """Write batches of queries, for jsPsych or MTurk."""
    study = bi.Study.open(file)
    before = study.status().arms
    study.export_batches(
        out, batches, wide=wide, refit=refit, expire_days=expire_days, progressbar=not quiet
    )
    arms = [(count - before[arm], arm) for arm, count in study.status().arms.items()]
    print(f"Wrote {out}: {', '.join(f'{count:,} {arm}' for count, arm in arms if count)}")


@app.command("import")
def import_(
    file: File, answers: Annotated[list[Path], Argument(help="CSV files of answered batches.")]
) -> None:
    """Take the answers to exported batches. Importing a file again is safe."""
    study, refused = bi.Study.open(file), False
    for path in answers:
        result = study.import_answers(path)
        refused |= bool(result.refused)
        print(f"{path}: {result}")
    _mention_exclusions(study)
    if refused:
        raise Exit(1)


@app.command()
def status(
    file: File, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False
) -> None:
    """Show progress, coverage, and whether more answers still help."""
    found = bi.Study.open(file).status()
    print(json.dumps(found.to_dict()) if as_json else found)


@app.command()
def answers(
    file: File,
    out: Annotated[Path, Option(help="The CSV file to write.")],
    everything: Annotated[
        bool, Option("--all", help="Excluded and undone answers too, each with its status.")
    ] = False,
) -> None:
    """Write the answers table, for the fit command."""
    from bayes_infotuple.data.csv_files import write_csv

    check_output(out, file)
    study = bi.Study.open(file)
    table = study.answers() if everything else study.rankings().to_frame(displayed=True)
    write_csv(table, out)
    print(f"Wrote {len(table):,} answers to {out}")
    if not everything:
        _mention_exclusions(study)


@app.command()
def add(file: File, items: Annotated[Path, Option(help=_ITEMS)], quiet: Quiet = False) -> None:
    """Add items. Those that the study already has are passed over."""
    added = bi.Study.open(file).add_items(items, progressbar=not quiet)
    print(f"Added {len(added):,} items")


@app.command()
def configure(
    file: File,
    tuple_size: TupleSizes = None,
    n_ranked: Ranked = None,
    held_out: HeldOut = None,
    batch_size: BatchSize = None,
    min_agreement: Agreement = None,
    expire_minutes: Expiry = None,
    method: Method = None,
    title: Title = None,
    instructions: Instructions = None,
    question: Question = None,
) -> None:
    """Change settings, even mid-study, and print them all."""
    study = bi.Study.open(file)
    study.configure(
        **given(
            tuple_size=tuple_size or None,
            n_ranked=n_ranked,
            held_out=held_out,
            batch_size=batch_size,
            min_agreement=min_agreement,
            expire_minutes=expire_minutes,
            method=method,
            title=title,
            instructions=_text_of(instructions),
            question=question,
        )
    )
    print("\n".join(f"{name} = {value!r}" for name, value in vars(study.settings).items()))
