"""Where large fits start. Cross-validating learned axes would take longer than sampling them.

So a short chain finds the shared parameters, and shows whether the axes need more room.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes_infotuple._kernels.strips import STRIP
from bayes_infotuple._support.arrays import Floats
from bayes_infotuple._support.progress import announce
from bayes_infotuple.inference.axes import as_modes, descend, needs_room
from bayes_infotuple.inference.chains import COMPILING, compile_model
from bayes_infotuple.inference.particles import Particles
from bayes_infotuple.inference.point import Landscape, Modes, project
from bayes_infotuple.inference.starts import dispersed_starts, modes_of
from bayes_infotuple.io.rankings import Rankings
from bayes_infotuple.model.spec import (
    AUTO,
    MAX_DIM,
    ModelSpec,
    alignment_of,
    axis_count,
    response_of,
    typical_value,
)

_DESCENT_STEPS, _CHAIN_STEPS = 40, 200
# The last axis begins this many e-folds below the first, so that each has a chance to be used.
_FIRST_FALL = 2.0
# Enough draws of so many take about 4 GB to fit and to judge.
_MOST_COORDINATES_UNASKED = 100_000


def large_modes(
    spec: ModelSpec,
    data: Rankings,
    n_starts: int,
    rng: np.random.Generator,
    known: Sequence[Floats],
    progressbar: bool,
) -> Modes:
    if spec.dim != AUTO or not alignment_of(spec).startswith("rotate"):
        return modes_of(spec, data, n_starts, rng, known=known, progressbar=progressbar)
    # The kernel's cost goes by whole strips of axes.
    affordable = max(_MOST_COORDINATES_UNASKED // len(data.items) // STRIP, 1) * STRIP
    most = spec.max_dim or min(len(data.items) - 1, MAX_DIM, affordable)
    room = max([axis_count(spec, len(data.items)), *(min(x.shape[1], most) for x in known)])
    room, held = min(-(-room // STRIP) * STRIP, most), dict[str, float]()
    typical = [typical_value(spec, name) for name in ("sharpness", "lapse")]
    layout: Floats = np.empty((len(data.items), 0))
    is_dot = response_of(spec).is_dot
    with announce(COMPILING, progressbar):
        compile_model(spec.replace(max_dim=room), data)
    while True:
        with announce(f"Trying {room} axes", progressbar):
            landscape = Landscape(spec.replace(max_dim=room), data, *typical)
            landscape.hold(held | {"axis_decay": _FIRST_FALL / room})
            sds = landscape.prior.typical_sds(landscape.shared)[layout.shape[1] :]
            layout = np.hstack([layout, rng.normal(0, sds / 4, (len(layout), len(sds)))])
            optimum = descend(landscape, layout, _DESCENT_STEPS)
            optimum = replace(optimum, coordinates=project(optimum.coordinates, room, is_dot))
            start = dispersed_starts(as_modes(landscape, optimum, rng), 1, rng)
            (chain := Particles(landscape.spec, data, start, progressbar=False)).tune(_CHAIN_STEPS)
        values = chain.now(0)
        held = {name: float(values[name]) for name in spec.learned}
        layout = project(values["coordinates"], room, is_dot)
        if room >= most or not needs_room(layout):
            break
        room = min(room + STRIP, most)
    landscape.hold(held)
    return as_modes(landscape, replace(optimum, coordinates=layout), rng)
