"""The README's figure: the animals' embedding, with 90% credible regions.

The answers are those of Waraich and Victor (2024), J Neurosci 44(4).
"""

from common import FIGURES, RESULTS, read_split
from matplotlib.figure import Figure

import bayes_infotuple as bi


def main() -> None:
    saved = RESULTS / "animals.nc"
    if not saved.exists():
        RESULTS.mkdir(exist_ok=True)
        bi.EmbeddingModel(dim="auto").fit(read_split("animals", "train"), random_seed=0).save(saved)
    fit = bi.load(saved)
    print(fit, fit.diagnose(), sep="\n")

    figure = Figure(figsize=(8.5, 6.4), layout="constrained")
    bi.plots.embedding(fit, ax=figure.subplots())
    figure.savefig(FIGURES / "animals.png", dpi=130)


if __name__ == "__main__":
    main()
