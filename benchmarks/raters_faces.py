"""The models of raters on the faces, with the dimension chosen inside the training answers."""

import numpy as np
from common import RESULTS, pair_accuracy, pairs_mean_and_se, print_table, read_split
from joblib import Memory

import bayes_infotuple as bi

DIMS = (2, 4, 6, 8, 12)
# Predictions need far fewer draws than intervals do.
QUIET = {"random_seed": 0, "progressbar": False}
CHOOSING = {"chains": 1, "tune": 100, "draws": 100, "n_starts": 2, **QUIET}
FINAL = {"chains": 2, "tune": 200, "draws": 200, **QUIET}
MODELS = {
    "`individual`": {"raters": "individual"},
    "`individual`, without offsets": {"raters": "individual", "rater_offsets": False},
}
cached = Memory(RESULTS / "raters_faces", verbose=0).cache


@cached
def validated(dim: int) -> tuple[float, float]:
    fitting, validation = read_split("faces", "train").split(0.15, random_seed=0)
    score = bi.EmbeddingModel(dim, raters="individual").fit(fitting, **CHOOSING).score(validation)
    return score.log_loss, score.accuracy


@cached
def tested(dim: int, settings: dict) -> tuple[np.ndarray, float, str]:
    fit = bi.EmbeddingModel(dim, **settings).fit(read_split("faces", "train"), **FINAL)
    held_out = read_split("faces", "test")
    return pair_accuracy(fit, held_out), fit.score(held_out).log_loss, fit.diagnose().summary


def main() -> None:
    scores = {}
    for dim in DIMS:
        scores[dim] = validated(dim)
        print(f"dim {dim}: validation log loss %.4f, accuracy %.4f" % scores[dim], flush=True)
    best, rows = min(scores, key=scores.get), []
    for name, settings in MODELS.items():
        hits, log_loss, diagnostics = tested(best, settings)
        accuracy = pairs_mean_and_se(hits, read_split("faces", "test"))
        rows.append({"Raters": name, "Accuracy": accuracy, "Log loss": f"{log_loss:.3f}"})
        print(*rows[-1].values(), diagnostics, flush=True)
    print_table(f"Held-out faces, in {best} dimensions", rows)


if __name__ == "__main__":
    main()
