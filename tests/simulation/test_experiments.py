import os
import signal

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from synthetic import QUIET, SHORT, population_answers

import bayes_infotuple as bi
from bayes_infotuple._support.workers import in_parallel
from bayes_infotuple.simulation import experiment
from bayes_infotuple.simulation.active import run_to_the_end
from bayes_infotuple.simulation.results import RunStore

GRID = {
    "strategies": ["paper", "ckl", "random+mds"],
    "tuple_sizes": [3, 4],
    "oracles": ["plackett-luce", "deterministic"],
    "seeds": 2,
    "budget": 4,
    "inversion_rate": 0.2,
    "progressbar": False,
}


@pytest.fixture(scope="module")
def serial():
    return bi.simulate(12, n_jobs=1, **GRID)


def test_the_result_is_labelled(serial):
    assert serial.tau.dims == ("strategy", "tuple_size", "oracle", "seed", "round")
    cost = serial.cost.sel(oracle="deterministic", seed=1)
    np.testing.assert_array_equal(
        cost.sel(strategy="paper", tuple_size=4), [5, 7, 9, np.nan, np.nan]
    )
    assert cost.sel(strategy="ckl", tuple_size=4).isnull().all()
    first = serial.tau.sel(round=0, tuple_size=3)
    assert (first.max("strategy") == first.min("strategy")).all()
    assert (first.sel(seed=0) != first.sel(seed=1)).all()


def test_local_processes_give_identical_results(serial):
    xr.testing.assert_identical(bi.simulate(12, n_jobs=2, **GRID), serial)


@pytest.fixture(scope="module")
def cluster():
    """One worker with one thread, which its nanny replaces if it dies."""
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "scheduler_port": 0}
    with distributed.LocalCluster(dashboard_address=None, **options) as running:
        yield running


def test_a_dask_cluster_that_loses_its_worker_gives_identical_results(serial, cluster, monkeypatch):
    nanny, write, kept = cluster.workers[0], RunStore.write, []
    first_pid = nanny.pid

    def write_then_kill(store, cell, history):
        write(store, cell, history)
        kept.append(cell)
        if len(kept) == 3:
            os.kill(first_pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    monkeypatch.setattr(RunStore, "write", write_then_kill)
    result = bi.simulate(12, dask_address=cluster.scheduler_address, **GRID)
    xr.testing.assert_identical(result, serial)
    assert nanny.pid != first_pid
    assert len(kept) == 20


@pytest.mark.filterwarnings("ignore:LOO is unreliable")
def test_sweeps_and_contrasts_are_the_same_on_dask(cluster, data, truth):
    groups = {x: population_answers(truth, 5, 30, seed=n, prefix=x) for n, x in enumerate("ab")}
    quickly = {"method": "gaussian", "draws": 50, **QUIET}
    works = [
        lambda **x: bi.compare_models(data, [1, 2], folds=2, **quickly, **x),
        lambda **x: bi.compare_models(data, [1, 2], **SHORT, **QUIET, **x),
        lambda **x: bi.compare_groups(groups, model=bi.EmbeddingModel(2), **quickly, **x).distances,
        lambda **x: bi.simulate(
            8, strategies=["paper"], seeds=1, budget=2, n_jobs=1, **x
        ).tau.to_series(),
    ]
    for work in works:
        before = cluster.scheduler.n_tasks
        here, there = pd.DataFrame(work()), pd.DataFrame(work(scheduler=cluster.scheduler_address))
        pd.testing.assert_frame_equal(there, here, check_exact=True)
        assert cluster.scheduler.n_tasks > before


def test_a_scheduler_is_one_address(data):
    with pytest.raises(TypeError, match="scheduler's address"):
        bi.compare_models(data, scheduler=8786)
    with pytest.raises(ValueError, match="give only one"):
        bi.simulate(8, scheduler="one", dask_address="another")


def test_dask_tasks_run_on_the_worker_and_are_retried(cluster, tmp_path):
    def fails_once(path):
        if not path.exists():
            path.touch()
            raise OSError("a passing fault")
        return os.getpid()

    with in_parallel(fails_once, [tmp_path / "a"], -1, cluster.scheduler_address) as finished:
        assert list(finished) == [cluster.workers[0].pid]
    with (
        in_parallel(int, ["x"], -1, cluster.scheduler_address) as finished,
        pytest.raises(ValueError, match="invalid literal"),
    ):
        list(finished)


def test_an_interrupted_experiment_resumes(serial, tmp_path, monkeypatch):
    calls = []

    def counted(*arguments, **options):
        calls.append(options)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return run_to_the_end(*arguments, **options)

    monkeypatch.setattr(experiment, "run_to_the_end", counted)
    with pytest.raises(KeyboardInterrupt):
        bi.simulate(12, n_jobs=1, folder=tmp_path, **GRID)
    xr.testing.assert_identical(bi.simulate(12, n_jobs=1, folder=tmp_path, **GRID), serial)
    assert len(calls) == 20 + 1
    bi.simulate(12, n_jobs=1, folder=tmp_path, **{**GRID, "seeds": 1, "inversion_rate": 0.3})
    assert len(calls) == 21 + 10


def test_queries_needed_interpolates_the_mean_curve(serial):
    known = serial.assign(tau=serial.cost / 10)
    table = bi.metrics.queries_needed(known, 0.8).loc["deterministic", "paper"]
    np.testing.assert_allclose(table.normalised_queries, [96, 96])
    np.testing.assert_allclose(table.queries, [96, 60 + 18])
    assert bi.metrics.queries_needed(known, 0.95).queries.isna().all()


def test_learning_curves_show_the_mean_and_its_standard_error(serial):
    ax = bi.plots.learning_curves(serial, oracle="deterministic")
    tau = serial.tau.sel(oracle="deterministic", strategy="paper", tuple_size=3)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), tau.mean("seed"))
    top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(float((tau.mean("seed") + tau.std("seed", ddof=1) / 2**0.5).max()))
    assert len(ax.lines) == 5


def test_recorded_answers_are_replayed(data):
    result = bi.simulate(
        data, strategies=["gaussian"], tuple_sizes=[4], seeds=1, budget=4, n_jobs=1
    )
    assert "tau" not in result
    assert result.accuracy.sel(oracle="replay").max() > 0.7
