"""The table of items' vectors."""

import os
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from bayes_infotuple._support.checks import flag, name_some
from bayes_infotuple._support.files import PathLike
from bayes_infotuple._support.progress import announce, progress_bar
from bayes_infotuple.encoding.cache import VectorCache
from bayes_infotuple.encoding.checkpoints import Checkpoint, find_checkpoint
from bayes_infotuple.encoding.content import (
    IMAGES,
    SOUNDS,
    TEXTS,
    Content,
    kind_of,
    of_mapping,
    of_stimuli,
)
from bayes_infotuple.io.encoder_columns import columns_for, encoders_of
from bayes_infotuple.io.stimuli import Stimulus, find_stimuli

Encoders = PathLike | Sequence[PathLike] | None

DEFAULTS = {
    IMAGES: "facebook/dinov2-small",
    TEXTS: "sentence-transformers/all-mpnet-base-v2",
    SOUNDS: "openai/whisper-tiny",
}
_EXTRA = ("torch", "transformers", "sentence_transformers", "av")
_TEXTS_AT_ONCE = 32


def encode(items: Any, encoder: Encoders = None, *, progressbar: bool = True) -> pd.DataFrame:
    """Turn images, texts or sounds into features, with a pretrained encoder.

    It needs the ``encode`` extra. An encoder is downloaded on first use, and vectors are cached.

    Parameters
    ----------
    items : path, list or dict
        A folder of images or sounds, a list of their ``Path`` objects, a list of labels, or a text
        file of labels; these get the labels that a `Study` gives them. Or a dict from each label
        to its description or its file. A string that ends as an image's or a sound's name does is
        taken for a file there.
    encoder : str, path or list of them, optional
        A model's name on the Hugging Face hub, or its folder. By default
        ``facebook/dinov2-small`` for images, ``sentence-transformers/all-mpnet-base-v2`` for
        texts and ``openai/whisper-tiny`` for sounds. Code that comes with a model is never run.
    progressbar : bool

    Returns
    -------
    DataFrame
        A row for each item, to pass as ``features`` to `EmbeddingModel`. Each encoder's vector has
        unit length, and lies in the columns ``f"{encoder}#0"``, ``f"{encoder}#1"`` and so on.

    Raises
    ------
    ValueError
        For a file that cannot be read or encoded, items of several kinds, and a model that is
        unknown or for another kind.
    ConnectionError
        If the model has to be downloaded, and cannot be.
    ModuleNotFoundError
        Without the extra.

    Examples
    --------
    >>> import bayes_infotuple as bi
    >>> features = bi.encode(["cat", "dog", "whale"])  # doctest: +SKIP
    >>> model = bi.EmbeddingModel(dim="auto", features=features)  # doctest: +SKIP
    """
    progressbar = flag("progressbar", progressbar)
    if isinstance(items, Mapping):
        return _table(of_mapping(items), encoder, progressbar)
    return encode_stimuli(find_stimuli(items, progressbar, strict=True), encoder, progressbar)


def encode_stimuli(
    stimuli: Sequence[Stimulus], encoder: Encoders, progressbar: bool
) -> pd.DataFrame:
    return _table(of_stimuli(stimuli), encoder, progressbar)


def encode_like(
    columns: Iterable[str], stimuli: Sequence[Stimulus], progressbar: bool
) -> pd.DataFrame:
    """Further rows for a table whose columns were all made by the encoders that they name."""
    columns = list(columns)
    encoders = encoders_of(columns)
    if not stimuli:
        return pd.DataFrame(index=pd.Index([], name="item"), columns=columns, dtype=float)
    table = encode_stimuli(stimuli, list(encoders), progressbar)
    if set(table.columns) != set(columns):
        raise ValueError(
            f"the features have {len(columns):,} columns, but {name_some(encoders)} would now give "
            f"{table.shape[1]:,}; encode all the items again"
        )
    return table[columns]


def _table(contents: list[Content], encoder: Encoders, progressbar: bool) -> pd.DataFrame:
    kind = kind_of(contents)
    names = _names(DEFAULTS[kind] if encoder is None else encoder)
    if absent := [module for module in _EXTRA if find_spec(module) is None]:
        raise ModuleNotFoundError(
            f"encoding needs {absent[0]}, which is part of the encode extra: "
            'in a clone of bayes-infotuple, run pip install ".[encode]"'
        )
    # Every encoder is checked before the first one starts its slow work.
    with announce("Finding the encoders", progressbar):
        jobs = [_Job(find_checkpoint(name), contents) for name in names]
    index = pd.Index([content.label for content in contents], name="item")
    blocks = []
    for name, job in zip(names, jobs, strict=True):
        vectors = job.run(progressbar)
        blocks.append(pd.DataFrame(vectors, index, columns_for(name, vectors.shape[1])))
    return pd.concat(blocks, axis="columns")


def _names(encoder: Any) -> list[str]:
    several = encoder if isinstance(encoder, list | tuple) else [encoder]
    if not several or not all(isinstance(name, str | os.PathLike) and name for name in several):
        raise ValueError(f"encoder must be a name, a folder, or a list of them, not {encoder!r}")
    return list(dict.fromkeys(map(os.fspath, several)))


class _Job:
    """One encoder's work. With every vector in the cache, it never imports PyTorch."""

    def __init__(self, checkpoint: Checkpoint, contents: list[Content]) -> None:
        self._checkpoint, self._contents = checkpoint, contents
        self._kind, self._cache = contents[0].kind, VectorCache(checkpoint.fingerprint)
        distinct = {content.sha256: content for content in contents}
        self._vectors = {key: self._cache.get(content) for key, content in distinct.items()}
        self._due = [distinct[key] for key, vector in self._vectors.items() if vector is None]
        if self._due:
            from bayes_infotuple.encoding.networks import check_kind

            check_kind(checkpoint, self._kind)

    def run(self, progressbar: bool) -> np.ndarray:
        if self._due:
            self._encode_due(progressbar)
        vectors = np.array([self._vectors[content.sha256] for content in self._contents], float)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _encode_due(self, progressbar: bool) -> None:
        from bayes_infotuple.encoding.networks import load_network

        name, step = self._checkpoint.name, _TEXTS_AT_ONCE if self._kind == TEXTS else 1
        with announce(f"Loading {name}", progressbar):
            network = load_network(self._checkpoint, self._kind, progressbar)
        with progress_bar(f"Encoding with {name}", len(self._due), progressbar) as report:
            for start in range(0, len(self._due), step):
                batch = self._due[start : start + step]
                for content, vector in zip(batch, network([x.source for x in batch]), strict=True):
                    if not 0 < np.linalg.norm(vector) < np.inf:
                        raise ValueError(f"{name!r} gives no usable vector for {content.label!r}")
                    self._vectors[content.sha256] = vector
                    self._cache.put(content, vector)
                report(start + len(batch))
