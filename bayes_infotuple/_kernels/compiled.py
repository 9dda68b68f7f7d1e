"""How kernels are compiled."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# No kernel is passed as a value, which is what the C wrapper is compiled for.
_USUAL = {"error_model": "numpy", "no_cfunc_wrapper": True}
_CACHED = {"cache": True, "nogil": True, **_USUAL}

_PACKAGE = Path(__file__).parents[1]
_COMPILES = re.compile(
    r"\n(?:from|import) (?:numba|llvmlite|bayes_infotuple\._kernels(?!.* import interruptible\n))"
)
_IMPORTS = re.compile(r"\nfrom bayes_infotuple\.([\w.]+) import (\([^)]*|.*)")
_CONSTANT = re.compile(r"\b[A-Z_][A-Z\d_]+\b")


def kernel_sources() -> dict[str, str]:
    """By name, each module that compiles code, and each that lends one a constant to freeze in."""
    texts = {}
    for path in _PACKAGE.rglob("[a-zA-Z_]*.py"):  # not an editor's lock files
        name = ".".join(path.relative_to(_PACKAGE).with_suffix("").parts)
        texts[name.removesuffix(".__init__")] = "\n" + path.read_text("utf-8")
    names = [name for name, text in texts.items() if _COMPILES.search(text)]
    for name in names:
        for home, imported in _IMPORTS.findall(texts[name]):
            if home not in names and _CONSTANT.search(imported):
                names.append(home)
    return {name: texts[name] for name in sorted(names)}


@cache
def source_digest() -> int:
    """Changes whenever compiled code might. Every cache of such code needs it in its key."""
    return int.from_bytes(hashlib.sha256(repr(kernel_sources()).encode()).digest()[:6])


def versioned(function: F) -> F:
    """Numba watches only a function's own file, but names its cache after ``__qualname__``."""
    function.__qualname__ += f"_{source_digest():x}"
    return function


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and let sums be reordered."""
    fastmath = {"contract", "reassoc", "nsz"}
    return cast(F, numba.njit(versioned(function), fastmath=fastmath, **_CACHED))


def model_kernel(function: F) -> F:
    """`kernel`, with sums in their written order, for code that is linked into PyTensor's graphs.

    There it is optimised again, differently when it comes from a cache, and NUTS would turn a
    change in the last digit into other draws.
    """
    return cast(F, numba.njit(versioned(function), fastmath={"contract"}, **_CACHED))


def unfused_kernel(function: F) -> F:
    """`model_kernel` for a product that is used twice, which only some builds would fuse."""
    return cast(F, numba.njit(versioned(function), fastmath=False, **_CACHED))


def inlined(function: F) -> F:
    """Compile into the caller's loop, with the arithmetic kept in its written order."""
    return cast(F, numba.njit(function, fastmath={"contract"}, forceinline=True, **_USUAL))


def spliced(function: F) -> F:
    """For a rare branch of one kernel. Compiled apart, it would be optimised twice."""
    return cast(F, numba.njit(function, inline="always", **_USUAL))


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C during a kernel that returns a tuple comes out of Numba as a SystemError. Undo it."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise
