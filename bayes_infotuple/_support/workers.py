"""Running tasks in local processes or on Dask, so that Ctrl-C stops them all."""

import operator
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.util import find_spec
from numbers import Integral
from typing import Any

# Of a task that raises. The scheduler itself moves the tasks of a worker that dies.
_RETRIES = 2


def check_workers(n_jobs: int, scheduler: str | None) -> None:
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of processes, or -1 for all, not {n_jobs!r}")
    if not isinstance(scheduler, str | None):
        raise TypeError(
            "scheduler must be a Dask scheduler's address, such as cluster.scheduler_address, "
            f"not {type(scheduler).__name__}"
        )
    if scheduler is not None and find_spec("distributed") is None:
        raise ModuleNotFoundError(
            "running on Dask needs the dask extra: in a clone, pip install '.[dask]'"
        )


def check_scheduler(scheduler: str | None) -> None:
    """For work that would otherwise find a wrong address only after a long local step."""
    check_workers(1, scheduler)
    if scheduler is not None:
        from distributed import Client

        Client(scheduler, set_as_default=False).close()


def results_of(
    function: Callable[[Any], Any],
    tasks: Sequence[Any],
    scheduler: str | None,
    n_jobs: int = 1,
    report: Callable[[float], None] = lambda done: None,
) -> list[Any]:
    """In the order of the tasks, whichever finishes first. ``report`` counts them."""
    check_workers(n_jobs, scheduler)
    # Dask would look inside a task that is a tuple, for parts of a graph.
    calls = [partial(_numbered, number, function, task) for number, task in enumerate(tasks)]
    results = {}
    with in_parallel(operator.call, calls, n_jobs, scheduler) as finished:
        for number, result in finished:
            results[number] = result
            report(len(results))
    return [results[number] for number in range(len(calls))]


def _numbered(number: int, function: Callable[[Any], Any], task: Any) -> tuple[int, Any]:
    return number, function(task)


def in_parallel(
    function: Callable[[Any], Any], tasks: Sequence[Any], n_jobs: int, scheduler: str | None
) -> AbstractContextManager[Iterator[Any]]:
    """Yield the results as they finish. Leaving early cancels the rest."""
    if scheduler is None:
        return _in_processes(function, tasks, n_jobs)
    return _on_dask(function, tasks, scheduler)


@contextmanager
def _in_processes(
    function: Callable[[Any], Any], tasks: Sequence[Any], n_jobs: int
) -> Iterator[Iterator[Any]]:
    import joblib

    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    with _ctrl_c_ignored():
        finished = parallel(joblib.delayed(function)(task) for task in tasks)
    try:
        yield finished
    finally:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            finished.close()


@contextmanager
def _on_dask(
    function: Callable[[Any], Any], tasks: Sequence[Any], address: str
) -> Iterator[Iterator[Any]]:
    """Nothing is scattered: Dask can redo a lost worker's tasks only from what the graph holds."""
    from distributed import Client, as_completed

    with Client(address, set_as_default=False) as client:
        if not client.nthreads():
            warnings.warn(f"{address} has no workers yet, so this waits for one", stacklevel=4)
        futures = client.map(function, tasks, pure=False, retries=_RETRIES)
        yield (result for _, result in as_completed(futures, client.loop, with_results=True))


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """Workers started here ignore it for good, so they print no traceback; joblib ends them."""
    usual = signal.getsignal(signal.SIGINT)
    if usual is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
