"""A fit as one netCDF file. docs/reference/formats.md describes the layout."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from bayes_infotuple._support.checks import whole_number
from bayes_infotuple._support.files import (
    NewerFormatError,
    PathLike,
    check_version,
    existing_file,
    write_netcdf,
)
from bayes_infotuple.data.rankings import columns_of
from bayes_infotuple.data.reading_record import as_json, from_json
from bayes_infotuple.data.tasks import needs_later_format
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.posterior.groups import Groups

FIT_FORMAT = "bayes_infotuple fit"
# A fit is of version 1 unless its tasks need more.
FIT_FORMAT_VERSION = 2
_HDF5_SIGNATURE = b"\x89HDF"
_RANKINGS_GROUP = "rankings"


@dataclass(frozen=True)
class StoredFit:
    groups: Groups
    data: Rankings
    model_toml: str
    record: dict[str, Any]  # method, random_seed, settings, seconds and versions


def write_fit(fit: StoredFit, path: PathLike) -> None:
    groups = {name: _storable(group) for name, group in fit.groups.items()}
    tree = xr.DataTree.from_dict({**groups, _RANKINGS_GROUP: _rankings_group(fit.data)})
    is_later = needs_later_format(fit.data) or any("habits" in x.attrs for x in groups.values())
    tree.attrs = {
        "format": FIT_FORMAT,
        "format_version": 2 if is_later else 1,
        "model": fit.model_toml,
        "record": json.dumps(fit.record),
    }
    # Checksums turn a damaged byte into an error and not into a wrong draw.
    encoding = {
        node.path: {
            name: {"fletcher32": True}
            for name, variable in node.data_vars.items()
            if variable.ndim and variable.size and variable.dtype.kind in "fi"
        }
        for node in tree.children.values()
    }
    write_netcdf(tree, path, encoding=encoding)


def read_fit(path: PathLike) -> StoredFit:
    path = existing_file(path)
    with path.open("rb") as file:
        if file.read(len(_HDF5_SIGNATURE)) != _HDF5_SIGNATURE:
            raise ValueError(f"{path} is not a saved fit: it is not a netCDF-4 file")
    options: dict[str, Any] = {"engine": "h5netcdf", "decode_timedelta": False}
    with as_damage_to(path), xr.open_datatree(path, **options) as tree:
        attrs = dict(tree.attrs)
        if attrs.get("format") == FIT_FORMAT:
            version = whole_number("format_version", int(attrs["format_version"]), 1)
            check_version("the fit", version, FIT_FORMAT_VERSION)
            groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
            data = _rankings_of(groups.pop(_RANKINGS_GROUP))
            return StoredFit(groups, data, attrs["model"], json.loads(attrs["record"]))
    raise ValueError(f"{path} is a netCDF file, but not a fit that bayes_infotuple saved")


@contextmanager
def as_damage_to(path: PathLike) -> Iterator[None]:
    try:
        yield
    except NewerFormatError as error:
        raise ValueError(f"{path}: {error}") from error
    except KeyError as error:
        raise ValueError(f"{path} is damaged or incomplete: it lacks {error}") from error
    except (OSError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path} is damaged or incomplete: {error}") from error


def _storable(group: xr.Dataset) -> xr.Dataset:
    """Samplers leave attributes, such as dictionaries, that netCDF cannot hold."""
    group = group.drop_encoding()
    group.attrs = {
        name: value
        if isinstance(value, str | int | float | np.number | np.ndarray) and type(value) is not bool
        else json.dumps(value, default=str)
        for name, value in group.attrs.items()
        if name != "sample_dims"
    }
    return group


def _rankings_group(data: Rankings) -> xr.Dataset:
    columns = {**columns_of(data), "tasks": data.tasks.astype(object)}
    variables = {name: (("answer", "place")[: x.ndim], x) for name, x in columns.items()}
    attrs = {"reading": as_json(data.reading)} if data.reading else {}
    items = ("item", np.array(data.items, dtype=object))
    return xr.Dataset({"items": items, **variables}, attrs=attrs)


def _rankings_of(group: xr.Dataset) -> Rankings:
    columns: dict[str, Any] = {str(name): column.to_numpy() for name, column in group.items()}
    reading = group.attrs.get("reading")
    return Rankings(**columns, reading=reading and from_json(reading))
