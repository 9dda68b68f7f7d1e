"""A list of items, given as it is or as a file whose line i names the item of index i."""

import os
from typing import Any

from bayes_infotuple._support.files import existing_file
from bayes_infotuple.data.labels import item_labels
from bayes_infotuple.io.stimuli import listed_labels


def is_file_of_names(items: Any) -> bool:
    return isinstance(items, str | os.PathLike)


def names_in(items: Any) -> tuple[str, ...]:
    if not is_file_of_names(items):
        return item_labels(items)
    names = listed_labels(path := existing_file(items))
    # A table's header would shift every name by one.
    if not names or any("\t" in name for name in names):
        raise ValueError(f"{path} must have one name a line, as THINGS's unique_id.txt has")
    try:
        return item_labels(names)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
