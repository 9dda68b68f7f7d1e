"""The model's settings, and their versioned TOML form."""

from __future__ import annotations

import html
import tomllib
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import tomli_w

from bayes_infotuple._support import checks
from bayes_infotuple._support.files import PathLike, replacing
from bayes_infotuple.data.datasets import models_folder
from bayes_infotuple.model.priors import DEFAULT_PRIORS, Prior, as_prior

LIKELIHOODS = ("plackett-luce", "chain")
LEARNED = "learned"
SPEC_FORMAT_VERSION = 1
MAX_DIM = 100
_MAX_SPEC_BYTES = 100_000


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

    dim: int = 2
    _: KW_ONLY
    likelihood: str = "plackett-luce"
    mu: float = 0.5
    sharpness: float | str = LEARNED
    lapse: float | str = 0.0
    priors: Mapping[str, Prior] = field(default_factory=dict)

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "dim": checks.whole_number("dim", self.dim, 1, MAX_DIM),
            "likelihood": checks.one_of("likelihood", self.likelihood, LIKELIHOODS),
            "mu": checks.positive_number("mu", self.mu),
        }
        if self.sharpness != LEARNED:
            name = "sharpness, unless it is 'learned',"
            checked["sharpness"] = checks.positive_number(name, self.sharpness)
        if self.lapse != LEARNED:
            checked["lapse"] = checks.share("lapse, unless it is 'learned',", self.lapse, zero=True)
        if not isinstance(self.priors, Mapping):
            raise ValueError(f"priors must map variable names to priors, not {self.priors!r}")
        given = {name: as_prior(name, prior) for name, prior in self.priors.items()}
        variables = ("coordinates", *self.learned)
        if fixed := [name for name in given if name not in variables]:
            raise ValueError(f"{fixed[0]} is fixed, so it takes no prior; set it to 'learned'")
        checked["priors"] = _Priors({n: given.get(n, DEFAULT_PRIORS[n]) for n in variables})
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def learned(self) -> tuple[str, ...]:
        """The response parameters that have a prior and not a fixed value."""
        return tuple(name for name in ("sharpness", "lapse") if getattr(self, name) == LEARNED)

    def typical(self, parameter: str) -> float:
        """A response parameter's fixed value, or its prior median."""
        if parameter in self.learned:
            return float(self.priors[parameter].to_scipy().median())
        return float(getattr(self, parameter))

    def replace(self, **changes: Any) -> Self:
        """A copy with some settings changed. Fixing a parameter drops its prior."""
        kept = {n: p for n, p in self.priors.items() if changes.get(n, LEARNED) == LEARNED}
        return replace(self, **{**changes, "priors": {**kept, **changes.get("priors", {})}})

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
        settings = tomllib.loads(text)
        if "format_version" not in settings:
            raise ValueError(f"it needs the line 'format_version = {SPEC_FORMAT_VERSION}'")
        version = checks.whole_number("format_version", settings.pop("format_version"), 1)
        if version > SPEC_FORMAT_VERSION:
            raise ValueError(
                f"it has format version {version}, and this release reads up to "
                f"{SPEC_FORMAT_VERSION}; upgrade bayes_infotuple"
            )
        known = [setting.name for setting in fields(cls)]
        for name in settings:
            if name not in known:
                raise ValueError(f"{name!r} is not a setting{checks.did_you_mean(name, known)}")
        return cls(**settings)

    def to_toml(self) -> str:
        """Every setting, defaults included, as TOML text."""
        settings = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        settings["priors"] = {
            name: {"distribution": prior.distribution, **prior.parameters}
            for name, prior in self.priors.items()
        }
        return tomli_w.dumps({"format_version": SPEC_FORMAT_VERSION, **settings})

    def save(self, path: PathLike) -> None:
        """Write the specification as a TOML file."""
        with replacing(path) as temporary:
            temporary.write_text(self.to_toml(), encoding="utf-8")

    def __repr__(self) -> str:
        lines = [
            f"{type(self).__name__}(dim={self.dim}, likelihood={self.likelihood!r})",
            "score = (distance^2 + mu)^-sharpness",
        ]
        for name in ("coordinates", "mu", "sharpness", "lapse"):
            prior = self.priors.get(name)
            lines.append(f"{name} ~ {prior}" if prior else f"{name} = {getattr(self, name):g}")
        return "\n  ".join(lines)

    def _repr_html_(self) -> str:
        title, *lines = html.escape(repr(self)).split("\n  ")
        return f"<b>{title}</b><ul>{''.join(f'<li><code>{x}</code></li>' for x in lines)}</ul>"


def ready_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(models_folder().glob("*.toml"))}
