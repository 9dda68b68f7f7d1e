"""What any fitted linear metric offers, under metric-learn's names."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from bayes_infotuple._support.arrays import Floats


class MahalanobisMixin(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    components_: Floats

    def transform(self, X: Any) -> Floats:
        """``X @ components_.T``, in which Euclidean distance is the learned distance."""
        return self._checked(X) @ self.components_.T

    def get_mahalanobis_matrix(self) -> Floats:
        """W in the units of X: the squared distance from a to b is ``(a - b) @ W @ (a - b)``."""
        check_is_fitted(self)
        return self.components_.T @ self.components_

    def get_metric(self) -> Callable[..., float]:
        """The function ``distance(a, b, squared=False)``, which a later fit leaves unchanged."""
        check_is_fitted(self)
        return partial(_distance, self.components_.copy())

    def pair_distance(self, pairs: Any) -> Floats:
        """The learned distance within each pair, from an array (pairs, 2, features)."""
        check_is_fitted(self)
        pairs = check_array(pairs, allow_nd=True, dtype=np.float64, input_name="pairs")
        n_features = self.components_.shape[1]
        if pairs.shape[1:] != (2, n_features):
            raise ValueError(f"pairs must have shape (pairs, 2, {n_features}), not {pairs.shape}")
        return np.linalg.norm((pairs[:, 0] - pairs[:, 1]) @ self.components_.T, axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite=False)
        self._refuse_gaps(X)
        return X

    def _refuse_gaps(self, X: Floats) -> None:
        gaps = ~np.isfinite(X)
        if gaps.any():
            row, column = divmod(int(gaps.argmax()), X.shape[1])
            name = getattr(self, "feature_names_in_", range(X.shape[1]))[column]
            raise ValueError(
                f"X contains NaN or infinity in {gaps.sum():,} of its values, first at row {row}, "
                f"column {name!r}. Drop those rows, or fill them with sklearn.impute.SimpleImputer."
            )


def _distance(components: Floats, a: Any, b: Any, squared: bool = False) -> float:
    length = float(np.linalg.norm(components @ (np.asarray(a, float) - np.asarray(b, float))))
    return length**2 if squared else length
