"""The model's settings, and their versioned TOML form."""

from __future__ import annotations

import html
import tomllib
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import tomli_w

from bayes_infotuple._support import checks
from bayes_infotuple._support.files import PathLike, check_version, replacing
from bayes_infotuple.io.datasets import models_folder
from bayes_infotuple.io.encoder_columns import encoders_of
from bayes_infotuple.io.features import LabelledMatrix, as_features, as_metric
from bayes_infotuple.model.coordinate_prior import ALIGNMENTS, CoordinatePrior
from bayes_infotuple.model.priors import CONTENT_SHARE, DEFAULT_PRIORS, as_prior
from bayes_infotuple.model.square import refuse_distances
from bayes_infotuple.parts.part import checked_part, edition_of, restored, stored_form
from bayes_infotuple.parts.priors import Prior, checked_scale, median
from bayes_infotuple.response.habits import HABIT_DIMS
from bayes_infotuple.response.response import Response
from bayes_infotuple.response.similarities import DEFAULT_MU, BuiltIn, Power, Similarity

RATERS = ("pooled", "reliability", "individual")
LEARNED, AUTO, SPARSE = "learned", "auto", "sparse"
AXES = ("normal", SPARSE)
SPEC_FORMAT_VERSION = 2
MAX_DIM = 100
# A few axes would forget much of the content's own distances while answers are scarce.
_FIRST_ROOM, _FIRST_ROOM_WITH_FEATURES = 8, 16
# Room for the largest table of features.
_MAX_SPEC_BYTES = 2**29
# With a wider prior, exp(-x.y) could overflow.
_WIDEST_FOR_DOT = 2
_TABLES = ("features", "metric")
_OF_FEATURES = ("feature_share", "feature_focus")
# A specification that leaves these at their defaults omits them, and is still of version 1.
_SINCE_VERSION_2 = ("similarity", "distance", "coordinate_prior", "max_dim", "axes")
# What a similarity cannot call a parameter, since the model or its draws use the name.
_RESERVED = {*DEFAULT_PRIORS, "distance", "chain", "draw", "item", "dim", "rater", "feature"}
_RESERVED |= {"ranking", "answer", "place", "direction", "length", "squared_size", "whitened"}
_RESERVED |= {"free", "resolution", "slope", "axis_sds", "source", "source_shares", "component"}
_RESERVED |= {"source_noise", "content_variances", "basis_left", "basis_right"}
_RESERVED |= set(HABIT_DIMS)


class UnchosenDim(int):
    """The default, so that a fit can say that nobody chose it."""


_UNCHOSEN = UnchosenDim(2)


class _Priors(Mapping[str, Prior]):
    """A mapping that cannot change, and so can be hashed and pickled."""

    def __init__(self, priors: Mapping[str, Prior]) -> None:
        self._priors = dict(priors)

    def __getitem__(self, variable: str) -> Prior:
        return self._priors[variable]

    def __iter__(self) -> Any:
        return iter(self._priors)

    def __len__(self) -> int:
        return len(self._priors)

    def __hash__(self) -> int:
        return hash(frozenset(self._priors.items()))

    def __repr__(self) -> str:
        return repr(self._priors)


@dataclass(frozen=True, repr=False)
class ModelSpec:
    """Plain settings, with no inference attached. `EmbeddingModel` documents them."""

    dim: Any = _UNCHOSEN
    _: KW_ONLY
    likelihood: str = "plackett-luce"
    mu: float = DEFAULT_MU
    sharpness: float | str = LEARNED
    lapse: float | str = 0.0
    raters: str = "pooled"
    rater_offsets: bool = True
    features: Any = None
    scale_features: bool = True
    metric: Any = None
    metric_weight: float = 0.9
    priors: Mapping[str, Prior] = field(default_factory=dict)
    similarity: Any = "power"
    distance: str | float = "euclidean"
    coordinate_prior: Any = None
    max_dim: int | None = None
    axes: str = "normal"

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "mu": checks.positive_number("mu", self.mu),
            "raters": checks.one_of("raters", self.raters, RATERS),
            "axes": checks.one_of("axes", self.axes, AXES),
            "rater_offsets": checks.flag("rater_offsets", self.rater_offsets),
            "scale_features": checks.flag("scale_features", self.scale_features),
            "metric_weight": checks.share("metric_weight", self.metric_weight, zero=True, one=True),
        }
        if str(self.dim) == AUTO and self.coordinate_prior is not None:
            raise ValueError("dim='auto' is a prior on the coordinates too; give your own a dim")
        if str(self.dim) != AUTO and not isinstance(self.dim, UnchosenDim):
            name = "dim, unless it is 'auto'," if isinstance(self.dim, str) else "dim"
            checked["dim"] = checks.whole_number(name, self.dim, 1, MAX_DIM)
        if self.max_dim is not None:
            checked["max_dim"] = checks.whole_number("max_dim", self.max_dim, 1, MAX_DIM)
            if str(self.dim) != AUTO:
                raise ValueError("max_dim applies only to dim='auto'")
        response = self._response
        if not isinstance(self.similarity, str):
            checked["similarity"] = response.similarity
        if not isinstance(self.distance, str):
            checked["distance"] = response.power
        if (own := self.coordinate_prior) is not None:
            checked["coordinate_prior"] = checked_part("coordinate_prior", own, CoordinatePrior, "")
            checks.one_of("a coordinate prior's alignment", own.alignment, ALIGNMENTS)
            if self.features is not None:
                raise ValueError(
                    "features are a prior on the coordinates too; use them in your own"
                )
        if self.features is not None:
            checked["features"] = table = as_features(self.features)
            # A stored model must still open. It is refused when it is fitted.
            if table is not self.features:
                refuse_distances("features", table.rows, table.columns, table.values)
        if self.metric is not None:
            if self.features is None:
                raise ValueError("a metric is over features; give features= as well")
            checked["metric"] = as_metric(self.metric, checked["features"])
        if str(self.sharpness) != LEARNED:
            name = "sharpness, unless it is 'learned',"
            checked["sharpness"] = checked_scale(name, checks.positive_number(name, self.sharpness))
        if str(self.lapse) != LEARNED:
            checked["lapse"] = checks.share("lapse, unless it is 'learned',", self.lapse, zero=True)
        if self.raters != "pooled":
            if checked.get("lapse"):
                raise ValueError(f"raters={self.raters!r} learns each rater's lapse; do not fix it")
            checked["lapse"] = LEARNED
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        object.__setattr__(self, "priors", self._checked_priors())
        self._check_geometry()

    def _check_geometry(self) -> None:
        if self.axes == SPARSE:
            # Under a distance, the answers could not tell where an axis's zero lies.
            if not self._response.is_dot:
                raise ValueError("axes='sparse' needs similarity='dot'")
            for name in ("features", "coordinate_prior"):
                if getattr(self, name) is not None:
                    raise ValueError(f"axes='sparse' cannot be used with {name}; drop one of them")
        if self.raters == "individual":
            self._response.refuse_dot("raters='individual'", "use raters='reliability'")
        prior = self.priors.get("coordinates")
        if prior and prior.parameters["sigma"] > _WIDEST_FOR_DOT:
            what = f"a sigma above {_WIDEST_FOR_DOT} for the coordinates"
            self._response.refuse_dot(what, "a larger sharpness has the same effect")

    def _checked_priors(self) -> _Priors:
        if not isinstance(self.priors, Mapping):
            raise ValueError(f"priors must map variable names to priors, not {self.priors!r}")
        declared = self._response.similarity.parameters
        if not isinstance(declared, Mapping):
            raise TypeError(f"{self.similarity}.parameters must map names to priors")
        if taken := [
            name for name in declared if name in _RESERVED or not str(name).isidentifier()
        ]:
            raise ValueError(f"a similarity cannot call a parameter {taken[0]!r}; rename it")
        usual = DEFAULT_PRIORS | {name: as_prior(name, prior) for name, prior in declared.items()}
        if str(self.dim) == AUTO:
            usual["feature_share"] = CONTENT_SHARE
        given = {
            checks.one_of("a prior's variable", name, usual): as_prior(name, prior)
            for name, prior in self.priors.items()
        }
        lacking = _lacking(vars(self))
        if unused := [name for name in given if name in lacking]:
            raise ValueError(f"{unused[0]} {lacking[unused[0]]}")
        # A specification can hold this prior before it is given its table of features.
        if self.features is None and not given.keys() & _OF_FEATURES:
            lacking |= dict.fromkeys(_OF_FEATURES, "")
        # With axes to spare, offsets predict no better and take far longer.
        if str(self.dim) == AUTO and "offset_spread" not in given:
            lacking["offset_spread"] = ""
        return _Priors({n: given.get(n, p) for n, p in usual.items() if n not in lacking})

    @cached_property
    def _response(self) -> Response:
        return Response.named(self.likelihood, self.similarity, self.mu, self.distance)

    @property
    def learned(self) -> tuple[str, ...]:
        """The names of the single numbers that have a prior and not a fixed value."""
        return tuple(name for name in self.priors if name != "coordinates")

    def replace(self, **changes: Any) -> Self:
        """A copy with some settings changed. A parameter that it no longer has loses its prior.

        A ``feature_share`` prior that equals the default follows the default of the new ``dim``.
        """
        self._check_names(changes)
        lacking = _lacking(vars(self) | changes)
        if changes.get("features", ...) is None:
            lacking |= dict.fromkeys(_OF_FEATURES, "")
            changes = {"metric": None, **changes}
        usual_share = CONTENT_SHARE if self.dim == AUTO else DEFAULT_PRIORS["feature_share"]
        # Its default depends on the dim.
        if self.features is not None and self.priors["feature_share"] == usual_share:
            lacking["feature_share"] = ""
        if str(changes.get("dim", self.dim)) != AUTO:
            changes = {"max_dim": None, **changes}
        elif self.dim != AUTO:
            lacking["offset_spread"] = ""
        if (similarity := changes.get("similarity", self.similarity)) != self.similarity:
            if type(similarity) is not type(self.similarity):
                lacking |= dict.fromkeys(self._response.similarity.parameters, "")
            changes = {"mu": DEFAULT_MU, **changes}
        kept = {name: prior for name, prior in self.priors.items() if name not in lacking}
        given = changes.get("priors", {})
        priors = {**kept, **given} if isinstance(given, Mapping) else given
        return replace(self, **{**changes, "priors": priors})

    @classmethod
    def _check_names(cls, settings: Mapping[str, Any]) -> None:
        known = [setting.name for setting in fields(cls)]
        for name in settings:
            if name not in known:
                raise ValueError(f"{name!r} is not a setting{checks.did_you_mean(name, known)}")

    @classmethod
    def load(cls, source: PathLike) -> Self:
        """Read a TOML specification, by path or by the name of a ready one."""
        ready = ready_models()
        path = ready.get(source) if isinstance(source, str) else None
        path = path or Path(source).expanduser()
        if not path.is_file():
            raise FileNotFoundError(
                f"{str(source)!r} is neither a file nor a ready model ({', '.join(ready)})"
            )
        try:
            if path.stat().st_size > _MAX_SPEC_BYTES:
                raise ValueError("it is too large to be a model specification")
            raw = path.read_bytes()
            is_utf16 = raw[:2] in (b"\xff\xfe", b"\xfe\xff")
            return cls.from_toml(raw.decode("utf-16" if is_utf16 else "utf-8-sig", "replace"))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error

    @classmethod
    def from_toml(cls, text: str) -> Self:
        """The inverse of `to_toml`."""
        try:
            settings = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not a model specification in TOML: {error}") from error
        if "format_version" not in settings:
            raise ValueError("it needs the line 'format_version = 1'")
        version = checks.whole_number("format_version", settings.pop("format_version"), 1)
        check_version("the model", version, SPEC_FORMAT_VERSION)
        cls._check_names(settings)
        for name in settings.keys() & _TABLES:
            if not isinstance(settings[name], dict):
                raise ValueError(
                    f"{name} must be a table, as EmbeddingModel.save writes it; "
                    "give a file of features as features= or --features"
                )
            settings[name] = LabelledMatrix.frame_from_text(settings[name])
        if "features" in settings:
            settings["features"] = as_features(settings["features"])
        if isinstance(table := settings.get("similarity"), dict):
            priors = dict(settings.get("priors", {}))
            own = {name: prior for name, prior in priors.items() if name not in DEFAULT_PRIORS}
            settings["similarity"] = restored(table, Similarity, parameters=own)
        if isinstance(table := settings.get("coordinate_prior"), dict):
            alignment = table.get("alignment", "rotate")
            settings["coordinate_prior"] = restored(table, CoordinatePrior, alignment=alignment)
        return cls(**settings)

    def to_toml(self) -> str:
        """The settings as TOML text. A part of your own is named in it, and its code is not."""
        settings = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        settings["priors"] = {
            name: {"distribution": prior.distribution, **prior.parameters}
            for name, prior in self.priors.items()
        }
        tables = {name: settings.pop(name) for name in _TABLES}
        if not isinstance(self.similarity, str):
            settings["similarity"] = stored_form(self.similarity) | {
                "parameters": list(self.similarity.parameters)
            }
        if (own := self.coordinate_prior) is not None:
            settings["coordinate_prior"] = stored_form(own) | {"alignment": own.alignment}
        for name in _SINCE_VERSION_2:
            if settings[name] == getattr(ModelSpec, name):
                del settings[name]
        is_newer = self.dim == AUTO or settings.keys() & _SINCE_VERSION_2
        version = SPEC_FORMAT_VERSION if is_newer else 1
        text = tomli_w.dumps({"format_version": version, **settings})
        for name, table in tables.items():
            if table is not None:
                # As a literal string, megabytes of numbers are written and parsed at once.
                numbers = (parts := table.to_text()).pop("float64")
                text += f"\n{tomli_w.dumps({name: parts})}float64 = '{numbers}'\n"
        return text

    def save(self, path: PathLike) -> None:
        """Write the specification as a TOML file."""
        with replacing(path) as temporary:
            temporary.write_text(self.to_toml(), encoding="utf-8")

    def __getstate__(self) -> dict[str, Any]:
        """Without what has been compiled."""
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def __repr__(self) -> str:
        unusual = [
            x for x in ("raters", *_SINCE_VERSION_2) if getattr(self, x) != getattr(ModelSpec, x)
        ]
        shown = (f"{name}={getattr(self, name)!r}" for name in ("dim", "likelihood", *unusual))
        lines, similarity = (
            [f"{type(self).__name__}({', '.join(shown)})"],
            self._response.similarity,
        )
        if isinstance(similarity, BuiltIn):
            lines.append(f"score = {similarity.formula}")
        if self.axes == SPARSE:
            lines.append("coordinates are non-negative, and near 0 for most items on each axis")
        elif self.dim == AUTO:
            lines.append("axis k is scaled by layout_size and, relatively, by exp(-axis_decay k)")
        if self.features is not None:
            lines.append(f"coordinates = features L + residuals, from a {self.features}")
            lines += [f"encoded by {name}" for name in encoders_of(self.features.columns)]
        if self.metric is not None:
            lines.append(
                f"the prior mean of L L' follows a metric, at weight {self.metric_weight:g}"
            )
        first = ["coordinates"] * ("coordinates" in self.priors) + ["mu"] * isinstance(
            similarity, Power
        )
        for name in dict.fromkeys((*first, "sharpness", "lapse", *self.priors)):
            prior = self.priors.get(name)
            lines.append(f"{name} ~ {prior}" if prior else f"{name} = {getattr(self, name):g}")
        return "\n  ".join(lines)

    def _repr_html_(self) -> str:
        title, *lines = html.escape(repr(self)).split("\n  ")
        return f"<b>{title}</b><ul>{''.join(f'<li><code>{x}</code></li>' for x in lines)}</ul>"


def require_model(model: Any) -> None:
    if not isinstance(model, ModelSpec):
        raise TypeError(f"model must be an EmbeddingModel, not {type(model).__name__}")


def response_of(spec: ModelSpec) -> Response:
    return spec._response


def editions_of(spec: ModelSpec) -> tuple[str | None, ...]:
    return edition_of(spec.similarity), edition_of(spec.coordinate_prior)


def axis_count(spec: ModelSpec, n_items: int) -> int:
    """Under ``dim="auto"``, fitting raises ``max_dim`` from this in a copy of the model."""
    room = _FIRST_ROOM if spec.features is None else _FIRST_ROOM_WITH_FEATURES
    return int(spec.dim) if spec.dim != AUTO else spec.max_dim or min(room, n_items - 1)


def alignment_of(spec: ModelSpec) -> str:
    """The most that draws may be moved. Raters' weights and a Minkowski distance fix the axes."""
    if spec.axes == SPARSE:
        return "reorder"
    has_axes = spec.raters == "individual" or spec._response.fixes_axes
    allowed = (
        "permute" if has_axes else "rotate",
        getattr(spec.coordinate_prior, "alignment", "rotate"),
    )
    most = max(allowed, key=ALIGNMENTS.index)
    return f"{most} about zero" if spec._response.is_dot and most != "none" else most


def typical_value(spec: ModelSpec, parameter: str) -> float:
    """A parameter's fixed value, or its prior median."""
    if parameter in spec.learned:
        return median(spec.priors[parameter])
    return float(getattr(spec, parameter))


def _lacking(settings: Mapping[str, Any]) -> dict[str, str]:
    """The parameters that take no prior under these settings, and why."""
    fixed, raters = "is fixed, so it takes no prior; set it to 'learned'", settings["raters"]
    lacking = {"sharpness": fixed} if settings["sharpness"] != LEARNED else {}
    if settings["coordinate_prior"] is not None:
        lacking["coordinates"] = "has a coordinate_prior, so it takes no other prior"
    if str(settings["dim"]) != AUTO:
        lacking |= dict.fromkeys(("layout_size", "axis_decay", "feature_focus"), "needs dim='auto'")
    if settings["axes"] == SPARSE:
        lacking |= dict.fromkeys(
            ("coordinates", "layout_size", "axis_decay", *_OF_FEATURES), "needs axes='normal'"
        )
    if raters == "pooled":
        lacking |= {"lapse": fixed} if settings["lapse"] != LEARNED else {}
        lacking |= dict.fromkeys(("sharpness_spread", "lapse_spread"), "needs raters who differ")
    if raters != "individual":
        lacking |= dict.fromkeys(("weight_spread", "offset_spread"), "needs raters='individual'")
    elif not settings["rater_offsets"]:
        lacking["offset_spread"] = "needs rater_offsets=True"
    return lacking


def ready_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(models_folder().glob("*.toml"))}
