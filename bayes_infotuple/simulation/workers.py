"""Running tasks in local processes or on Dask, so that Ctrl-C stops them all."""

import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from numbers import Integral
from typing import Any

import joblib


def check_workers(n_jobs: int, dask_address: str | None) -> None:
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of processes, or -1 for all, not {n_jobs!r}")
    if dask_address is not None and find_spec("distributed") is None:
        raise ModuleNotFoundError(
            "running on Dask needs the dask extra: in a clone, pip install '.[dask]'"
        )


@contextmanager
def in_parallel(
    function: Callable[[Any], Any], tasks: Sequence[Any], n_jobs: int, dask_address: str | None
) -> Iterator[Iterator[Any]]:
    """Yield the results as they finish. Leaving early cancels the rest."""
    with ExitStack() as stack:
        if dask_address is not None:
            from distributed import Client

            client, n_jobs = stack.enter_context(Client(dask_address)), -1
            stack.enter_context(joblib.parallel_config(backend="dask", client=client))
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        with _ctrl_c_ignored():
            finished = parallel(joblib.delayed(function)(task) for task in tasks)
        try:
            yield finished
        finally:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                finished.close()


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
