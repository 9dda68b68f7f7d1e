"""What the benchmarks share: where data and results live, and how figures are printed."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayes_infotuple as bi

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results"
FIGURES = ROOT / "docs" / "figures"
# A folder of data sets, each with a train.csv and a test.csv in the project's table layout.
SPLITS = Path(os.environ.get("BAYES_INFOTUPLE_SPLITS", ROOT.parent / "shared" / "data"))


def read_split(dataset: str, name: str) -> bi.Rankings:
    path = SPLITS / dataset / f"{name}.csv"
    if not path.exists():
        sys.exit(f"{path} is missing; set BAYES_INFOTUPLE_SPLITS (see docs/results.md)")
    return bi.read_rankings(path)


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
