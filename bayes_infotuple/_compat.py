"""Every difference between the PyMC 6 / ArviZ 1 stack and the PyMC 5 / ArviZ 0.23 one."""

import warnings
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import xarray as xr

# The name under which a PyTensor Op defines its vector-Jacobian product.
PULLBACK_METHOD = "L_op" if version("pytensor").startswith("2.") else "pullback"

_USES_DATATREE = not version("arviz").startswith("0.")


def import_arviz_quietly() -> Any:
    """Import ArviZ without the daily notice that 0.23 gives about its successor."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
        import arviz
    return arviz


def idata_from_groups(groups: Mapping[str, xr.Dataset]) -> Any:
    """The container that the installed ArviZ takes: ``DataTree`` or ``InferenceData``."""
    if _USES_DATATREE:
        return xr.DataTree.from_dict(dict(groups))
    return import_arviz_quietly().InferenceData(**groups)


def groups_of(idata: Any) -> dict[str, xr.Dataset]:
    """The groups of either container."""
    if isinstance(idata, xr.DataTree):
        return {str(name): node.to_dataset() for name, node in idata.children.items()}
    if callable(getattr(idata, "groups", None)):
        return {name: idata[name] for name in idata.groups()}
    raise TypeError(f"expected a DataTree or an InferenceData, not {type(idata).__name__}")
