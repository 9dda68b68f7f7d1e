"""Held-out scores of the commands' default fits to the animal rankings, at dim 4 and seed 0."""

from common import print_table, read_split

import bayes_infotuple as bi

FITS = [
    ("train", "plackett-luce", "mcmc"),
    ("train", "chain", "mcmc"),
    ("train", "plackett-luce", "advi"),
    ("train", "plackett-luce", "gaussian"),
    ("train_100", "plackett-luce", "mcmc"),
]


def main() -> None:
    test, rows = read_split("animals", "test"), []
    for name, likelihood, method in FITS:
        data = read_split("animals", name)
        fit = bi.EmbeddingModel(4, likelihood=likelihood).fit(data, method, random_seed=0)
        score = fit.score(test)
        rows.append(
            {
                "Answers": f"{len(data):,}",
                "Likelihood": likelihood,
                "Method": method,
                "Accuracy": f"{score.accuracy:.3f}",
                "Log loss": f"{score.log_loss:.3f}",
                "Diagnostics": "pass" if fit.diagnose().ok else "fail",
            }
        )
    print_table("Animal rankings", rows)


if __name__ == "__main__":
    main()
