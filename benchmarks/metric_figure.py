"""The manual's figure: the first wine whose vote the metric puts right, among 20 noise columns."""

import numpy as np
from common import FIGURES
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier

import bayes_infotuple as bi


def main() -> None:
    X, y = load_wine(return_X_y=True)
    X = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 20))])
    y = np.char.add("cultivar ", y.astype(str))
    metric = bi.GerrymanderingMetric(random_state=0).fit(X, y)
    before, after = (
        KNeighborsClassifier(3).fit(space, y).predict(None) == y
        for space in (X / metric.scale_, metric.transform(X))
    )
    axes = metric.plot_neighbourhood(np.flatnonzero(after & ~before)[0])
    axes[0].figure.savefig(FIGURES / "metric-neighbourhood.png", dpi=90)


if __name__ == "__main__":
    main()
