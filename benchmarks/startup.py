"""How long the smallest fit takes from the command line, beside the first release in the same run.

    python benchmarks/startup.py [--turns 3]

Each side fits eggs30's 300 answers in a new process: first on empty compiler caches, then again.
Python's own bytecode is cached throughout, as it is after `pip install`. The release has no default
dimension, so `--dim 2` is the baseline of both rows. Run it on an idle machine, for four minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import RESULTS, ROOT, SPLITS, checkout_of, mean_and_se, print_table, read_split, timed

import bayes_infotuple as bi

RELEASE = "c3fc22e"
RUNS = ("Empty caches", "Second run")
_IMPORTS = "import bayes_infotuple.model.build, nutpie"


def python(code: Path, caches: Path, *arguments: object) -> dict[str, float]:
    environment = os.environ | {
        "PYTHONPATH": str(code),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX", str(RESULTS / "bytecode")),
        "NUMBA_CACHE_DIR": str(caches),
        "PYTENSOR_FLAGS": f"base_compiledir={caches}",
    }
    command, before = [sys.executable, *map(str, arguments)], sum(os.times()[2:4])
    run = partial(subprocess.run, command, cwd=code, env=environment, capture_output=True)
    wall, finished = timed(run)
    if finished.returncode:
        sys.exit(finished.stderr.decode())
    return {"wall": wall, "CPU": sum(os.times()[2:4]) - before}


def fit(code: Path, caches: Path, out: Path, *options: str) -> dict[str, float]:
    command = "-m", "bayes_infotuple", "fit", SPLITS / "eggs30" / "train_300.csv"
    return python(code, caches, *command, "--out", out, "--seed", 0, "--quiet", *options)


def both_runs(code: Path, *options: str) -> list[dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{run}.nc") for run in RUNS]
        seconds = [fit(code, Path(folder), out, *options) for out in files]
        if not np.array_equal(*(bi.load(out).coordinate_draws() for out in files)):
            sys.exit(f"under {code}, one seed gave different draws from empty and filled caches")
    return seconds


def main(turns: int) -> None:
    read_split("eggs30", "train_300")
    sides = {
        RELEASE: (checkout_of(RELEASE), "--dim", "2"),
        "`--dim 2`": (ROOT, "--dim", "2"),
        "The default, `--dim auto`": (ROOT,),
    }
    with tempfile.TemporaryDirectory() as folder:
        for code in (sides[RELEASE][0], ROOT):
            python(code, Path(folder), "-c", _IMPORTS)
        fit(ROOT, Path(folder), Path(folder, "fit.nc"), "--method", "gaussian")
    records = []
    for turn in range(turns):
        for side, arguments in sides.items():
            for run, seconds in zip(RUNS, both_runs(*arguments), strict=True):
                records.append({"run": run, "side": side, "turn": turn, **seconds})
                print(*records[-1].values(), file=sys.stderr, flush=True)
    times, rows = pd.DataFrame(records).set_index(["run", "side", "turn"]).sort_index(), []
    for run in RUNS:
        for side in sides:
            own, row = times.loc[run, side], {"Run": run, "Fit": side}
            for clock, shares in (own / times.loc[run, RELEASE]).items():
                row[f"Seconds, {clock}"] = mean_and_se(own[clock], ".1f")
                row[f"Share of {RELEASE}'s, {clock}"] = mean_and_se(shares, ".2f") * (
                    side != RELEASE
                )
            rows.append(row)
    print_table(f"`bayes-infotuple fit` of 300 answers in a new process, {turns} turns", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    main(parser.parse_args().turns)
