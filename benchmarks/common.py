"""What the benchmarks share: where data and results live, and how figures are printed."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayes_infotuple as bi
from bayes_infotuple.posterior.posterior import draws_of
from bayes_infotuple.posterior.prediction import pair_hits, pair_log_probabilities

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results"
FIGURES = ROOT / "docs" / "figures"
# A folder of data sets, each with a train.csv and a test.csv in the project's table layout.
SPLITS = Path(os.environ.get("BAYES_INFOTUPLE_SPLITS", ROOT.parent / "shared" / "data"))


def read_split(dataset: str, name: str) -> bi.Rankings:
    return bi.read_rankings(split_path(dataset, name))


def split_path(dataset: str, name: str) -> Path:
    path = SPLITS / dataset / f"{name}.csv"
    for candidate in (path, path.with_suffix(".csv.gz")):
        if candidate.exists():
            return candidate
    sys.exit(f"{path} is missing; set BAYES_INFOTUPLE_SPLITS (see docs/results.md)")


def peer_environment(name: str, packages: Iterable[str]) -> Path:
    """The Python of a peer's own environment, which is made on first use."""
    folder = RESULTS / f"{name}-env"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        (folder / "ready").touch()
    return python


def checkout_of(commit: str) -> Path:
    """A clone at an earlier commit, to put on another process's PYTHONPATH."""
    if not (earlier := RESULTS / f"commit-{commit}").exists():
        subprocess.run(["git", "clone", "--quiet", ROOT, earlier], check=True)
    subprocess.run(["git", "-C", earlier, "checkout", "--quiet", commit], check=True)
    return earlier


def pair_accuracy(fit: bi.Posterior, held_out: bi.Rankings) -> np.ndarray:
    """The terms of ``fit.score(held_out).accuracy``, one for each ordered pair."""
    return pair_hits(pair_log_probabilities(draws_of(fit), held_out.with_items(fit.items)))


def pairs_mean_and_se(values: np.ndarray, held_out: bi.Rankings, form: str = ".3f") -> str:
    """For one value per ordered pair. Queries count as independent, and their pairs do not."""
    queries = held_out.query_ids[held_out.ordered_pairs()[0]]
    error = np.linalg.norm(np.bincount(queries, values - values.mean())) / len(values)
    return f"{values.mean():{form}} ± {error:{form.lstrip('+')}}"


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that it took, and its result."""
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def mean_and_se(values: Any, form: str = ".3f") -> str:
    values = np.asarray(values, dtype=float)
    error = values.std(ddof=1) / np.sqrt(len(values))
    return f"{values.mean():{form}} ± {error:{form.lstrip('+')}}"


def print_table(title: str, rows: Any) -> None:
    """As Markdown, ready for the docs."""
    table = pd.DataFrame(rows).fillna("")
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(f"\n{title}\n")
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), flush=True)
