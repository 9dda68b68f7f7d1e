"""Giving a study's model the content of its items: at the start, and as items join."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.checks import name_some
from bayes_infotuple.data.labels import tidy
from bayes_infotuple.encoding.table import Encoders, encode_like, encode_stimuli
from bayes_infotuple.io.encoder_columns import encoders_of, plain_columns
from bayes_infotuple.io.features import LabelledMatrix, as_features
from bayes_infotuple.io.stimuli import Stimulus, labels_meant
from bayes_infotuple.model.features import rows_for
from bayes_infotuple.model.spec import ModelSpec
from bayes_infotuple.study.store.database import Store
from bayes_infotuple.study.store.items import file_of, read_items

_GIVE_ROWS = "give the new items' rows as features= or --features"
# Between unit vectors. Computers differ by far less, and encoders by far more.
_SAME_VECTOR = 0.02


def with_encoded(
    model: ModelSpec, stimuli: Sequence[Stimulus], encoder: Encoders, progressbar: bool
) -> ModelSpec:
    if model.features is not None or model.coordinate_prior is not None:
        raise ValueError(
            "encoding makes the model's features, so the model cannot have features or a "
            "coordinate prior already"
        )
    if encoder is not None:
        several = encoder if isinstance(encoder, list | tuple) else [encoder]
        encoder = [_from_anywhere(name) for name in several]
    return model.replace(features=encode_stimuli(stimuli, encoder, progressbar))


def _from_anywhere(name: Any) -> Any:
    """Items may be added later, from another working folder."""
    is_folder = isinstance(name, str | os.PathLike) and name and Path(name).expanduser().is_dir()
    return str(Path(name).expanduser().resolve()) if is_folder else name


def with_rows_for(
    model: ModelSpec, stimuli: Sequence[Stimulus], given: Any, store: Store, progressbar: bool
) -> ModelSpec:
    """The model with features for these items: its own, the ``given`` ones, or its encoders'."""
    if (table := model.features) is None:
        if given is not None:
            raise ValueError("this study's model has no features, so new items take none")
        return model
    known = set(map(tidy, table.rows))
    due = [item for item in stimuli if known.isdisjoint(labels_meant(item.label))]
    labels = tuple(item.label for item in due)
    if given is not None:
        values = rows_for(_matched(as_features(given), table), labels)
    elif due:
        values = _encoded(table, due, store, progressbar)
    if not due:
        return model
    rows = pd.DataFrame(values, list(labels), list(table.columns))
    return model.replace(features=pd.concat([table.to_frame(), rows]))


def _matched(given: LabelledMatrix, table: LabelledMatrix) -> LabelledMatrix:
    """With the table's columns in its order, and no row that contradicts it."""
    if odd := sorted(set(given.columns) ^ set(table.columns)):
        raise ValueError(
            f"the new features need the same columns as the study's; only one has {name_some(odd)}"
        )
    values = given.to_frame()[list(table.columns)].to_numpy()
    given, known = LabelledMatrix(given.rows, table.columns, values), set(map(tidy, table.rows))
    shared = tuple(label for label in given.rows if tidy(label) in known)
    slack = 1e-4 * np.abs(table.values).max(axis=0)
    differs = (np.abs(rows_for(given, shared) - rows_for(table, shared)) > slack).any(axis=1)
    if differs.any():
        raise ValueError(
            f"the study has other features for {name_some(np.array(shared)[differs].tolist())}, "
            "and those cannot change; give new rows on the same scale as the old"
        )
    return given


def _encoded(
    table: LabelledMatrix, due: list[Stimulus], store: Store, progressbar: bool
) -> np.ndarray:
    if plain_columns(table.columns):
        raise ValueError(
            f"the study's features have no row for {name_some(x.label for x in due)}, and no "
            f"encoder made them all; {_GIVE_ROWS}"
        )
    encoders = encoders_of(table.columns)
    # An old item goes along, since vectors from a changed encoder would be silently wrong.
    old = next(_unchanged_items(store), None)
    values = encode_like(table.columns, [*due, old] if old else due, progressbar).to_numpy()
    if old and np.linalg.norm(values[-1] - rows_for(table, (old.label,))) > _SAME_VECTOR:
        raise ValueError(
            f"{name_some(encoders)} would not give {old.label!r} the vector that the study has: "
            f"the encoder has changed, or something else was encoded, such as a description; "
            f"{_GIVE_ROWS}"
        )
    return values[: len(due)]


def _unchanged_items(store: Store) -> Iterator[Stimulus]:
    with store.read() as db:
        items = read_items(db)
    for item in items:
        if item["file"] is None:
            yield Stimulus(item["label"])
            continue
        path = file_of(item, store.path)
        if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == item["sha256"]:
            yield Stimulus(item["label"], file=path.name, folder=path.parent)
