"""The files that the ``simulate`` command leaves for its user."""

from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure

from bayes_infotuple._support.files import write_netcdf
from bayes_infotuple.analysis.drawing.canvas import save_png
from bayes_infotuple.analysis.plots import learning_curves


def write_outputs(result: xr.Dataset, folder: Path) -> list[Path]:
    """The Dataset as netCDF, and its learning curves as a picture."""
    names = result["oracle"].to_numpy()
    figure = Figure(figsize=(5.5 * len(names), 4.2), layout="constrained")
    for name, ax in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        learning_curves(result, oracle=str(name), ax=ax)
    paths = [folder / "result.nc", folder / "learning-curves.png"]
    write_netcdf(xr.DataTree(result), paths[0])
    save_png(figure, paths[1])
    return paths
