"""Commands and options for reading answers."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Protocol

from typer import Argument, Option

import bayes_infotuple as bi
from bayes_infotuple.cli.options import check_output

Command = Callable[..., None]
Answers = Annotated[
    list[Path], Argument(metavar="ANSWERS", help="CSV, TSV, Excel or JSON files, or zips.")
]


def with_options_of(build: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command the options of ``build``, and pass it the result as its first argument."""
    shared = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        first, *own = inspect.signature(command).parameters.values()

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            built = build(**{name: arguments.pop(name) for name in shared})
            command(**{first.name: built}, **arguments)

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


class Reader(Protocol):
    def __call__(self, paths: list[Path], *, report: bool = True) -> "bi.Rankings": ...


def _reader(
    column: Annotated[
        list[str] | None,
        Option(
            metavar="PART=NAME",
            help="Your column for a part, such as head=cue or choices=a,b,c; repeatable.",
        ),
    ] = None,
    answer_is: Annotated[
        str | None,
        Option(help="label, side, position0, position1, rank, or each choice's code, such as f,j."),
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Read only rows with this value; repeatable."),
    ] = None,
    sheet: Annotated[str | None, Option(help="Read only this sheet of a workbook.")] = None,
    format: Annotated[
        str | None,
        Option(
            help="With no header: list-order, list-boolean, odd-one-out, ranking, psiz, matrix."
        ),
    ] = None,
    names: Annotated[
        Path | None,
        Option(metavar="FILE", help="The items' names, one a line, in the order of their indices."),
    ] = None,
    higher: Annotated[
        str | None, Option(help="What a higher rating means: alike or different.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="NAME", help="Your column for the group or condition.")
    ] = None,
    encoding: Annotated[
        str | None, Option(help="The text's encoding, such as cp1250.  [default: detected]")
    ] = None,
    rater_per_file: Annotated[
        bool, Option("--rater-per-file", help="Name each rater after the file or sheet.")
    ] = False,
    drop_bad_rows: Annotated[
        bool, Option("--drop-bad-rows", help="Drop bad rows with a warning, and go on.")
    ] = False,
) -> Reader:
    def read(paths: list[Path], *, report: bool = True) -> "bi.Rankings":
        columns = {
            part: [name for entry in names for name in entry.split(",")]
            for part, names in _pairs("--column", column).items()
        }
        data = bi.read_rankings(
            paths,
            items=names,
            columns=columns,
            answer_is=answer_is.split(",") if answer_is and "," in answer_is else answer_is,
            where=_pairs("--where", where),
            sheet=sheet,
            format=format,
            higher=higher,
            group=group,
            encoding=encoding,
            rater_per_file=rater_per_file,
            drop_bad_rows=drop_bad_rows,
        )
        if report:
            # Standard output may be JSON for a script.
            print(data.reading, file=sys.stderr, flush=True)
        return data

    return read


# Gives a command the options for reading, and passes it a `Reader`.
reads_answers = with_options_of(_reader)


@reads_answers
def convert(
    read: Reader,
    files: Answers,
    out: Annotated[Path, Option(help="The CSV file to write.")],
) -> None:
    """Write answers as the project's own table, and say how they were read."""
    check_output(out, *files, for_answers=True)
    data = read(files, report=False)
    data.to_csv(out)
    print(data.reading)
    if data.reading and data.reading.n_catch_trials:
        rates = data.reading.catch_trials.rename(index={"": "(unknown)"}).reset_index()
        print(rates.to_string(index=False, formatters={"pass_rate": "{:.0%}".format}))
    print(f"Wrote {data} to {out}")


def _pairs(flag: str, entries: list[str] | None) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for entry in entries or ():
        key, equals, value = entry.partition("=")
        if not equals:
            raise ValueError(f"{flag} takes two names joined by =, not {entry!r}")
        pairs.setdefault(key.strip(), []).append(value)
    return pairs
