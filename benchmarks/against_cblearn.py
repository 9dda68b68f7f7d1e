"""Held-out accuracy of the default model, beside cblearn's estimators on the same answers."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import (
    RESULTS,
    pair_accuracy,
    pairs_mean_and_se,
    peer_environment,
    print_table,
    read_split,
)
from joblib import Memory

import bayes_infotuple as bi

ROWS = [
    ("eggs300", "train", 2),
    ("animals", "train", 4),
    ("animals", "train_100", 4),
    ("eggs30", "train", 2),
    ("eggs30", "train_300", 2),
    ("faces", "train", 6),
]
PEERS = {"SOE": "SOE", "STE": "STE", "t-STE": "TSTE", "CKL": "CKL"}
# Predictions need far fewer draws than intervals do.
SAMPLING = {"chains": 2, "tune": 200, "draws": 250, "random_seed": 0, "progressbar": False}
cached = Memory(RESULTS / "against_cblearn", verbose=0).cache


def answers(dataset: str, name: str) -> tuple[bi.Rankings, bi.Rankings]:
    training, held_out = read_split(dataset, name), read_split(dataset, "test")
    items = (training + held_out).items
    return training.with_items(items), held_out.with_items(items)


@cached
def ours(dataset: str, name: str, dim: int) -> np.ndarray:
    training, held_out = answers(dataset, name)
    return pair_accuracy(bi.EmbeddingModel(dim).fit(training, **SAMPLING), held_out)


def run_peer(
    dataset: str, name: str, dim: int, method: str, n_starts: int
) -> tuple[np.ndarray, float]:
    """Its hits and its seconds. It takes triplets, so it gets every pair that a ranking orders."""
    training, held_out = answers(dataset, name)
    python = peer_environment("cblearn", ["cblearn==0.4.0"])
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "triplets.npy"), Path(folder, "layout.npy")
        np.save(given, np.column_stack(training.ordered_pairs()[1:]))
        arguments = [method, str(dim), str(len(training.items)), given, found, str(n_starts)]
        script = Path(__file__).with_name("cblearn_peer.py")
        seconds = float(subprocess.check_output([python, script, *arguments]))
        layout = np.load(found)
    head, near, far = (layout[items] for items in held_out.ordered_pairs()[1:])
    lead = np.linalg.norm(head - far, axis=1) - np.linalg.norm(head - near, axis=1)
    return (np.sign(lead) + 1) / 2, seconds


@cached
def theirs(dataset: str, name: str, dim: int, method: str) -> np.ndarray:
    return run_peer(dataset, name, dim, method, n_starts=2)[0]


def main() -> None:
    rows = []
    for dataset, name, dim in ROWS:
        own, held_out = ours(dataset, name, dim), answers(dataset, name)[1]
        peers = {label: theirs(dataset, name, dim, method) for label, method in PEERS.items()}
        lead = own - max(peers.values(), key=np.mean)
        rows.append(
            {
                "Training file": f"`{dataset}/{name}.csv`",
                "dim": dim,
                **{label: f"{hits.mean():.3f}" for label, hits in peers.items()},
                "Default model": f"{own.mean():.3f}",
                "Minus the best peer": pairs_mean_and_se(lead, held_out, "+.4f"),
            }
        )
        print(*rows[-1].values(), flush=True)
    print_table("Held-out accuracy", rows)


if __name__ == "__main__":
    main()
