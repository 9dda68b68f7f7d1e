"""Every difference between the PyMC 6 / ArviZ 1 stack and the PyMC 5 / ArviZ 0.23 one."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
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
        # Processes that start together race to record the notice, and the losers' imports fail
        # (arviz-devs/arviz#2530). By a second try the winner has recorded it.
        with suppress(FileNotFoundError):
            return import_module("arviz")
        return import_module("arviz")


@contextmanager
def without_blas_warnings() -> Iterator[None]:
    """PyTensor 2 warns of slow matrix products, which the package's own graphs hardly have."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
        warnings.filterwarnings("ignore", ".*is faster on contiguous arrays")
        yield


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


def kfold_elpd(**fields: Any) -> Any:
    """A cross-validation result in the class that ArviZ's ``compare`` takes."""
    utils = import_module("arviz_stats.utils")
    if hasattr(utils, "ELPDDataLOOKFold"):
        return utils.ELPDDataLOOKFold(**fields)
    return utils.ELPDData(kind="loo_kfold", **fields)


def subsampled_elpd(**fields: Any) -> Any:
    """A result in the class that ArviZ's ``loo_subsample`` gives."""
    utils = import_module("arviz_stats.utils")
    if hasattr(utils, "ELPDDataLOOSubsample"):
        return utils.ELPDDataLOOSubsample(**fields)
    return utils.ELPDData(kind="loo", **fields)


def difference_estimate(exact: Any, rough: Any, rows: Any) -> tuple[float, ...]:
    """ArviZ's total, subsampling error and standard error, from ``exact`` values at ``rows``."""
    from arviz_stats.base import array_stats

    given = exact, rough[rows], rough, len(rough)
    if hasattr(array_stats, "diff_srs_estimator"):
        return tuple(map(float, array_stats.diff_srs_estimator(*given)))
    estimator = import_module("arviz_stats.loo.helper_loo")._diff_srs_estimator
    return tuple(map(float, estimator(*given, len(rows))))


def compare_elpds(elpds: Mapping[str, Any], method: str) -> Any:
    """ArviZ's ``compare``, unrounded, with ``elpd_diff`` at or below zero as ArviZ 1 has it."""
    from arviz_stats import compare

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The inplace keyword")  # ArviZ 0's use of pandas
        table = compare(elpds, method=method, **({"round_to": "none"} if _USES_DATATREE else {}))
    return table.assign(elpd_diff=table["elpd"] - table["elpd"].max())


def arviz_figure(kind: str, idata: Any, size: tuple[float, float]) -> Any:
    """ArviZ's ``"trace"`` or ``"energy"`` plot, as an open pyplot figure."""
    arviz = import_arviz_quietly()
    options = {"backend": "matplotlib", **({"compact": False} if kind == "trace" else {})}
    layout = {"figsize": size, "layout": "constrained"}
    if _USES_DATATREE:
        plot = arviz.plot_trace_dist if kind == "trace" else arviz.plot_energy
        return plot(idata, figure_kwargs=layout, **options).viz["figure"].item()
    # The last arviz_plots for this stack fails with current xarray.
    plot = arviz.plot_trace if kind == "trace" else arviz.plot_energy
    axes = plot(idata, figsize=size, show=False, **options)
    figure = (axes.flat[0] if kind == "trace" else axes).figure
    figure.set_layout_engine("constrained")
    for ax in figure.axes:
        # Wrapping measures a title as mathematics, even where it is to be drawn as text.
        ax.title.set_wrap(False)
    return figure
