"""Commands and options for reading answers."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bayes_infotuple as bi
from bayes_infotuple.cli.options import check_output


def convert(
    file: Annotated[Path, Argument(help="A file of answers.")],
    out: Annotated[Path, Option(help="The CSV file to write.")],
) -> None:
    """Write answers as the project's own table."""
    check_output(out, file)
    data = bi.read_rankings(file)
    data.to_csv(out)
    print(f"Wrote {data} to {out}")
