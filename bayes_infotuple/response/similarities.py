"""How alike two items look, given their distance."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from bayes_infotuple._support.checks import one_of, positive_number
from bayes_infotuple.parts.part import Part, checked_part
from bayes_infotuple.parts.priors import Prior
from bayes_infotuple.response import similarity_twins as twins

DEFAULT_MU = 0.5


class Similarity(Part):
    """How alike two items look at a distance. Subclass it for your own.

    Give an instance as ``EmbeddingModel(similarity=...)``. Its attributes are saved with a fit, so
    they may hold numbers, text, lists, dicts, arrays and tables, but no functions. The class itself
    is never saved: define or import it again to score, or to choose queries, after `load`.

    Attributes
    ----------
    parameters : dict of str to Prior
        Numbers to learn, which `log_score` takes by name. None by default.

    Examples
    --------
    >>> import pytensor.tensor as pt
    >>> import bayes_infotuple as bi
    >>> class Stretched(bi.Similarity):
    ...     parameters = {"shape": bi.Prior("LogNormal", mu=0, sigma=0.5)}
    ...
    ...     def log_score(self, distance, sharpness, shape):
    ...         return -sharpness * pt.power(distance, shape)
    >>> bi.EmbeddingModel(similarity=Stretched()).learned
    ('sharpness', 'shape')
    """

    parameters: Mapping[str, Prior] = MappingProxyType({})

    def log_score(self, distance: Any, sharpness: Any, *_: Any, **parameters: Any) -> Any:
        """The log of an item's score, element by element, in PyTensor. Nearer must score higher.

        Of two items, a rater ranks the first ahead with log odds equal to the difference.
        """
        raise ValueError(f"{type(self).__name__} must define log_score(self, distance, sharpness)")


class BuiltIn(Similarity):
    """One that has a name. Any ``twin`` is its case in `similarity_twins`, and its offset."""

    formula: str
    twin: Any = None

    def __init__(self, mu: float) -> None:
        self.mu = mu


class Power(BuiltIn):
    formula = "(distance^2 + mu)^-sharpness"
    twin = property(lambda self: np.array([twins.LOG, self.mu]))

    def log_score(self, distance: Any, sharpness: Any) -> Any:
        import pytensor.tensor as pt

        return -sharpness * pt.log(distance**2 + np.float64(self.mu))


class Exponential(BuiltIn):
    formula = "exp(-sharpness distance)"
    twin = np.array([twins.ROOT, twins.TINY])

    def log_score(self, distance: Any, sharpness: Any) -> Any:
        return -sharpness * distance


class Gaussian(BuiltIn):
    formula = "exp(-sharpness distance^2)"
    twin = np.array([twins.SQUARE, 0.0])

    def log_score(self, distance: Any, sharpness: Any) -> Any:
        return -sharpness * distance**2


class Dot(BuiltIn):
    """It brings its own distance, exp(-x.y / 2)."""

    formula = "exp(sharpness x.y)"
    twin = np.array([twins.LOG, 0.0])

    def log_score(self, distance: Any, sharpness: Any) -> Any:
        import pytensor.tensor as pt

        return -2 * sharpness * pt.log(distance)


SIMILARITIES: dict[str, type[BuiltIn]] = {
    "power": Power,
    "exponential": Exponential,
    "gaussian": Gaussian,
    "dot": Dot,
}


def checked_similarity(similarity: Any, mu: Any) -> Any:
    """The part that a ``similarity`` argument stands for."""
    mu = positive_number("mu", mu)
    if isinstance(similarity, str):
        part = SIMILARITIES[one_of("similarity", similarity, SIMILARITIES)](mu)
    else:
        part = checked_part("similarity", similarity, Similarity, "a name or ")
    if mu != DEFAULT_MU and not isinstance(part, Power):
        raise ValueError(f"mu belongs to the power similarity, and {similarity!r} has none")
    return part
