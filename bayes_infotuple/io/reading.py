"""`read_rankings`: from files, DataFrames and arrays to `Rankings`."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.files import PathLike, existing_file
from bayes_infotuple.io.collector import collect
from bayes_infotuple.io.containers.arrays import array_source
from bayes_infotuple.io.containers.opening import file_sources
from bayes_infotuple.io.containers.tables import Source, frame_source
from bayes_infotuple.io.decoding import Decoder
from bayes_infotuple.io.layouts.json_exports import json_export
from bayes_infotuple.io.layouts.recognition import is_header
from bayes_infotuple.io.names import is_file_of_names, names_in
from bayes_infotuple.io.options import Options
from bayes_infotuple.io.rankings import Rankings


def read_rankings(
    source: Any,
    *,
    items: Iterable[Any] | PathLike | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    answer_is: str | Sequence[Any] | None = None,
    where: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    format: str | None = None,
    rater_per_file: bool = False,
    drop_bad_rows: bool = False,
    higher: str | None = None,
    group: str | None = None,
    encoding: str | None = None,
) -> Rankings:
    """Read answers from files, a DataFrame or an array.

    The project's own table has a row per answer: ``head, rank_1, rank_2, ...`` (most similar
    first), then optionally ``unranked_1, ...``, ``rater`` and ``seconds``. The manual's page on
    data gives the other tasks' columns, and the tools whose exports are known. Labels are text.

    Parameters
    ----------
    source : path, DataFrame, array, or a list of paths or DataFrames
        A file may be delimited text, a workbook, JSON, ``.npy``, or a zip or gzip of these.
    items : list of str, or a file with one a line, optional
        The items and their order; it may add some that no answer shows. An array of numbers
        indexes into it. By default, the answers' labels in natural order.
    columns : dict, optional
        Which of your columns plays which part, as in ``{"head": "cue", "answer": "key"}``. A part
        is ``choices``, ``answer``, or a column of the project's table without its number. Give a
        list for several columns, ``[]`` for none, and without a header their numbers from 1.
    answer_is : {"label", "side", "position0", "position1", "rank"} or list, optional
        What the answer column holds, where that is in doubt. A list gives the code of each
        choice in turn, such as the keys ``["f", "j"]``. With ``"rank"``, there is a column for
        each choice, which holds its rank.
    where : dict, optional
        Read only the rows in which these columns have this value, or one of a list of values.
    sheet : str, optional
        Read only this sheet of a workbook. By default, every visible sheet that holds answers.
    format : {"list-order", "list-boolean", "odd-one-out", "ranking", "psiz", "matrix"}, optional
        What the rows of an array, or of a file without a header, mean.
    rater_per_file : bool
        Name the rater after the file or sheet.
    drop_bad_rows : bool
        Drop bad rows with a warning, instead of stopping.
    higher : {"alike", "different"}, optional
        What a higher rating means. It is needed for a matrix, and for any column but ``rating``,
        ``similarity``, ``dissimilarity``, ``distance`` and ``difference``. Ratings of difference
        are negated.
    group : str, optional
        The column that holds the group or condition. By default, ``group`` or ``condition``.
    encoding : str, optional
        That of the text files, such as ``"cp1250"``. By default it is detected.

    Returns
    -------
    Rankings
        Its ``reading`` says how the input was understood, and what was set aside.

    Raises
    ------
    ValueError
        For bad rows, with the line and cause of each; and where the input could mean two things.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayes_infotuple as bi
    >>> table = pd.DataFrame({"cue": ["dog"], "pair": [["whale", "cat"]], "key": ["j"]})
    >>> columns = {"head": "cue", "choices": "pair", "answer": "key"}
    >>> bi.read_rankings(table, columns=columns, answer_is=["f", "j"]).to_frame()
      head rank_1 rank_2
    0  dog    cat  whale
    """
    if group is not None:
        columns = {**(columns or {}), "group": group}
    options = Options(
        higher=higher,
        items=None if items is None else names_in(items),
        columns=columns or {},
        answer_is=answer_is,
        where=where or {},
        sheet=sheet,
        format=format,
        rater_per_file=rater_per_file,
        drop_bad_rows=drop_bad_rows,
        decoder=Decoder(encoding),
        is_header=partial(is_header, columns=columns or {}),
        json_export=json_export,
    )
    data = collect(Rankings, _sources(source, options), options)
    if is_file_of_names(items) and not data.answers_per_item()[[0, -1]].all():
        warnings.warn(
            f"no answer shows the first or the last name in {items}; if that file has a header, "
            "or the answers count from 1, every name is off by one",
            stacklevel=2,
        )
    return data


def _sources(source: Any, options: Options) -> Iterator[Source]:
    if _is_table(source):
        source = [source]
    elif isinstance(source, Iterator) and not hasattr(source, "read"):
        source = sorted(found, key=str) if _are_paths(found := list(source)) else found
    if not isinstance(source, list | tuple | np.ndarray) or getattr(source, "ndim", 1) == 0:
        raise TypeError(
            "source must be a path, a list of paths, a DataFrame or an array, "
            f"not {type(source).__name__}"
        )
    if not len(source):
        raise ValueError("source is empty: there is nothing to read")
    if isinstance(source[0], Mapping):
        source = [pd.DataFrame(source, dtype=object)]
    if not all(map(_is_table, source)):
        yield array_source(source, options)
        return
    seen: set[Path] = set()
    for number, each in enumerate(source, start=1):
        if isinstance(each, pd.DataFrame) and options.format not in (None, "matrix"):
            yield array_source(each.to_numpy(), options)
        elif isinstance(each, pd.DataFrame):
            yield frame_source(each, f"DataFrame {number}" if len(source) > 1 else "the DataFrame")
        elif (path := existing_file(each)).resolve() in seen:
            raise ValueError(f"{path} is given twice, so its answers would count twice")
        else:
            seen.add(path.resolve())
            yield from file_sources(path, options)


def _are_paths(sources: list[Any]) -> bool:
    return all(isinstance(each, str) or hasattr(each, "__fspath__") for each in sources)


def _is_table(source: Any) -> bool:
    return isinstance(source, pd.DataFrame) or _are_paths([source])
