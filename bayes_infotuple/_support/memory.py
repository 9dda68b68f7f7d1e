"""Refusing, before it starts, a job that this computer has no room for."""

from contextlib import suppress
from pathlib import Path

import psutil

# Where Linux states a container's own limit: cgroup version 2, then version 1.
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def installed_bytes() -> int:
    """Not what is free now, which changes by the second and leaves out what can be reclaimed."""
    limits = [psutil.virtual_memory().total]
    for name in _LIMIT_FILES:
        with suppress(OSError, ValueError):
            limits.append(int(Path(name).read_text()))
    return min(limits)


def require_room(n_values: float, what: str, advice: str) -> None:
    """``n_values`` counts the 8-byte numbers that are held at the job's peak."""
    if 8 * n_values > (limit := installed_bytes()):
        raise ValueError(
            f"{what} would need about {8 * n_values / 1e9:,.1f} GB of memory, and there are "
            f"{limit / 1e9:,.1f} GB; {advice}"
        )
