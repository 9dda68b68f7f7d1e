"""Which prior on the coordinates a specification asks for."""

from functools import lru_cache

from bayes_infotuple._compat import import_arviz_quietly
from bayes_infotuple.model.layouts.base import Layouts
from bayes_infotuple.model.layouts.content_axes import ContentAxes, UnorderedContentAxes
from bayes_infotuple.model.layouts.featured import Featured
from bayes_infotuple.model.layouts.learned_axes import LearnedAxes, UnorderedAxes
from bayes_infotuple.model.layouts.normal import NormalLayouts
from bayes_infotuple.model.layouts.sparse import SparseAxes
from bayes_infotuple.model.spec import AUTO, SPARSE, ModelSpec, alignment_of, editions_of


def layouts_of(spec: ModelSpec, items: tuple[str, ...]) -> Layouts:
    return _bound(spec, items, editions_of(spec))


@lru_cache(maxsize=4)
def _bound(spec: ModelSpec, items: tuple[str, ...], editions: tuple[str | None, ...]) -> Layouts:
    if spec.coordinate_prior is not None:
        import_arviz_quietly()
        from bayes_infotuple.model.layouts.own import OwnLayouts

        return OwnLayouts(spec, items)
    if spec.axes == SPARSE:
        return SparseAxes(spec, items)
    has_features = "feature_share" in spec.priors
    if spec.dim != AUTO:
        return (Featured if has_features else NormalLayouts)(spec, items)
    if alignment_of(spec).startswith("rotate"):
        return (ContentAxes if has_features else LearnedAxes)(spec, items)
    return (UnorderedContentAxes if has_features else UnorderedAxes)(spec, items)
