"""Writing files so that a failure never damages what was there."""

import io
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]

SQLITE_SIGNATURE = b"SQLite format 3"
_ANSWER_COLUMN = re.compile(
    rb'(^|[,;\t|])[ "]*((rank|selected|alike|near|other)_\d|rating)[ "]*([,;\t|]|$)', re.IGNORECASE
)
_HEADER_BYTES = 4096


class NewerFormatError(ValueError):
    """The file is sound, and needs a later release."""


def check_version(name: object, version: int, newest: int) -> None:
    if version > newest:
        raise NewerFormatError(
            f"{name} has format version {version}, and this release reads up to {newest}; "
            "upgrade bayes_infotuple"
        )


def begins_answers(start: bytes) -> bool:
    """Whether a file's first line is the header of an answers table, in UTF-8 or UTF-16."""
    first_line = re.split(rb"[\r\n]", start[:_HEADER_BYTES].replace(b"\0", b""))[0]
    return bool(_ANSWER_COLUMN.search(first_line))


def existing_file(path: PathLike) -> Path:
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a file")
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    return path


def check_writable(path: PathLike, n_bytes: int = 0, *, for_answers: bool = False) -> Path:
    """Fail now, not after an hour's sampling, if ``path`` cannot take a file of this size."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {path.parent} does not exist")
    if path.exists() and not path.is_file():
        raise OSError(f"cannot write {path}: it is not an ordinary file")
    with _temporary_for(path) as probe:
        probe.write_bytes(b"0")
    if n_bytes and (free := shutil.disk_usage(path.parent).free) < n_bytes:
        raise OSError(
            f"cannot write {path}: it will take about {n_bytes / 1e6:,.1f} MB, and the disk has "
            f"{free / 1e6:,.1f} MB free"
        )
    if path.exists():
        with path.open("rb") as file:
            start = file.read(_HEADER_BYTES)
        if start.startswith(SQLITE_SIGNATURE):
            raise ValueError(f"cannot replace {path}: it is a database, such as a study")
        if not for_answers and begins_answers(start):
            raise ValueError(f"cannot replace {path}: it is a table of answers")
    return path


def output_folder(folder: PathLike) -> Path:
    """Make the folder if need be, and check that files can be written in it."""
    folder = Path(folder).expanduser()
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"cannot write in {folder}: it is a file, not a folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"cannot make the folder {folder}: {error.strerror}") from error
    with _temporary_for(folder, inside=folder) as probe:
        probe.write_bytes(b"0")
    return folder


@contextmanager
def replacing(path: PathLike, *, for_answers: bool = False) -> Iterator[Path]:
    """Yield a temporary path that takes the place of ``path`` once it is whole and on disk."""
    path = check_writable(path, for_answers=for_answers).resolve()
    with _temporary_for(path) as temporary:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)


def write_netcdf(tree: Any, path: PathLike, encoding: dict[str, Any] | None = None) -> None:
    """Write an xarray ``DataTree``, with an ``encoding`` by group.

    HDF5 can crash on a full disk, and xarray can deadlock on Ctrl-C. So the file is made in
    memory, and in a thread, which Ctrl-C does not reach.
    """
    with replacing(path) as temporary, ThreadPoolExecutor(1) as thread:
        image = io.BytesIO()
        thread.submit(_dump_tree, tree, image, encoding or {}).result()
        # Not getbuffer: a view left in a traceback can crash the garbage collector.
        temporary.write_bytes(image.getvalue())


def _dump_tree(tree: Any, image: io.BytesIO, encoding: dict[str, Any]) -> None:
    """``to_netcdf`` would first import Dask, where it is installed, for most of a second."""
    import h5netcdf
    from xarray.backends import H5NetCDFStore

    with h5netcdf.File(image, "w") as file:
        for node in tree.subtree:
            store = H5NetCDFStore(file, node.path, "w")
            node.to_dataset(inherit=False).dump_to_store(store, encoding=encoding.get(node.path))


@contextmanager
def _temporary_for(path: Path, inside: Path | None = None) -> Iterator[Path]:
    """A name that is cleared away afterwards. The system's errors are made to name ``path``."""
    temporary = (inside or path.parent) / f".{secrets.token_hex(6)}.part"
    try:
        yield temporary
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if temporary.exists():
            temporary.unlink()
