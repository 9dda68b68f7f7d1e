"""Progress bars for terminals, notebooks and log files."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

T = TypeVar("T")

_SECONDS_BETWEEN_LOG_LINES = 15


@contextmanager
def progress_bar(description: str, total: int, show: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount of work done so far."""
    if not show:
        yield lambda done: None
        return
    # Rich's own test is fooled by the FORCE_COLOR that Jupyter sets.
    if not sys.stderr.isatty():
        yield _log_lines(description, total)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)


def tracked(steps: Iterable[T], description: str, total: int, show: bool) -> Iterator[T]:
    with progress_bar(description, total, show) as report:
        for done, step in enumerate(steps, start=1):
            yield step
            report(done)


def _log_lines(description: str, total: int) -> Callable[[float], None]:
    """Where nothing can be redrawn, print a line now and then; quick work prints nothing."""
    started = time.monotonic()
    due = 2.0

    def report(done: float) -> None:
        nonlocal due
        elapsed = time.monotonic() - started
        if elapsed >= due:
            due = elapsed + _SECONDS_BETWEEN_LOG_LINES
            line = f"{description}: {done / max(total, 1):.0%} after {elapsed:.0f} s"
            print(line, file=sys.stderr, flush=True)

    return report


@contextmanager
def announce(description: str, show: bool) -> Iterator[None]:
    """Say what is going on, if a step of unknown length turns out to be slow."""
    timer = threading.Timer(1.0, print, [f"{description}..."], {"file": sys.stderr, "flush": True})
    if show:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
