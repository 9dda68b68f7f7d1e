"""A user's own prior on where the items lie."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from bayes_infotuple.parts.part import Part

# From the most freedom to the least.
ALIGNMENTS = ("rotate", "permute", "none")


class CoordinatePrior(Part):
    """Where items lie before any answer is seen, written in PyMC. Subclass it for your own.

    Give an instance as ``EmbeddingModel(coordinate_prior=...)``. It is saved as a `Similarity` is.
    A loaded fit needs the class only to refit, and for the prior predictive check.

    Attributes
    ----------
    alignment : {"rotate", "permute", "none"}
        How draws may be moved onto one another. Use ``"permute"`` where the axes mean something but
        could swap or flip, and ``"none"`` where the prior fixes the whole frame. Except under
        ``"none"`` or a dot product, draws are centred too.
    roles : dict of str to {"place", "vector", "magnitude", "fixed"}
        How your variables along ``"dim"`` move with the layout, where that is not plain from their
        draws. docs/reference/own-parts.md has the rules.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayes_infotuple as bi
    >>> class HeavyTails(bi.CoordinatePrior):
    ...     def coordinates(self, items, dim):
    ...         return pm.StudentT("places", nu=4, dims=("item", "dim"))
    >>> data = bi.Rankings(("dog", "cat", "whale"), heads=[0], bodies=[[1, 2]])
    >>> bi.EmbeddingModel(coordinate_prior=HeavyTails()).build(data).free_RVs
    [places, sharpness]
    """

    alignment = "rotate"
    roles: Mapping[str, str] = MappingProxyType({})

    def coordinates(self, items: tuple[str, ...], dim: int) -> Any:
        """A tensor (item, dim), a row for each of the labels ``items``.

        It is called inside a PyMC model that has the dimensions ``"item"`` and ``"dim"``. The
        variables that it makes must be continuous, with proper priors. The fit keeps their draws,
        and aligns those that have ``"dim"`` among their ``dims``.
        """
        raise ValueError(f"{type(self).__name__} must define coordinates(self, items, dim)")
