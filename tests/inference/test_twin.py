"""The hand-written density against its definition, the PyMC model."""

import ctypes
from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor
import pytest
from pytensor.compile.mode import Mode
from synthetic import N_ITEMS, random_answers, random_queries

import bayes_infotuple as bi
from bayes_infotuple.inference.chains import answer_arrays, compile_model
from bayes_infotuple.inference.nuts import REJECTED
from bayes_infotuple.inference.twin import TwinDensity, has_twin
from bayes_infotuple.model import build
from bayes_infotuple.parts.priors import transform_of, unconstrained_logp

DATA = random_answers([3, 5, 4] * 70, n_ranked=[2, 2, 3] * 70)
GAMMA, HALF = bi.Prior("Gamma", alpha=4, beta=1.5), bi.Prior("HalfNormal", sigma=2)
EXPONENTIAL, BETA = bi.Prior("Exponential", lam=0.7), bi.Prior("Beta", alpha=2, beta=5)
WIDE = {"coordinates": bi.Prior("Normal", sigma=1.7)}
CASES = [
    (bi.EmbeddingModel(), DATA),
    (bi.EmbeddingModel(5, lapse="learned", mu=2, priors=WIDE | {"sharpness": GAMMA}), DATA),
    (bi.EmbeddingModel(1, sharpness=2, lapse=0.1, similarity="gaussian"), DATA),
    (bi.EmbeddingModel("auto"), DATA),
    (bi.EmbeddingModel("auto"), random_queries(50, "odd-one-out", 3)),
    (bi.EmbeddingModel("auto", sharpness=2, max_dim=1, priors={"layout_size": GAMMA}), DATA),
    (
        bi.EmbeddingModel(
            "auto",
            lapse="learned",
            similarity="exponential",
            max_dim=3,
            priors=WIDE | {"sharpness": HALF, "axis_decay": EXPONENTIAL, "lapse": BETA},
        ),
        DATA,
    ),
]


def evaluate(density, vector, stop=False):
    gradient, logp = np.full(len(vector), np.nan), np.zeros(1)
    table = np.pad(density.rows, ((1, 0), (0, 0)))
    table[0, 0] = stop
    pointers = (x.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for x in (vector, gradient, logp))
    return density.function.ctypes(len(vector), *pointers, table.ctypes.data), logp[0], gradient


@pytest.mark.parametrize(("spec", "data"), CASES)
def test_the_twin_has_the_models_density_and_gradient(spec, data, python_backend):
    sampler, model = compile_model(spec, data), build.build_model(spec, data, "polar")
    assert isinstance(sampler._density, TwinDensity)
    assert sampler._names == [x.name for x in model.value_vars]
    arrays = answer_arrays(spec, data)
    np.testing.assert_equal(arrays, build.answer_arrays(spec, data))
    logp, rng = model.logp(), np.random.default_rng(0)
    outputs = [logp, *pytensor.grad(logp, model.value_vars)]
    definition = pytensor.function(model.value_vars, outputs, mode=Mode("py", None))
    layout = N_ITEMS, len(model.coords["dim"])
    shapes = {x.name: layout[: x.ndim] for x in model.value_vars}
    for resolution in (0.05, 0.4, 3.0):
        if "resolution" in model.named_vars:
            model["resolution"].set_value(np.array(resolution))
        values = [rng.normal(size=shape) for shape in shapes.values()]
        density = sampler._density.given(arrays | {"resolution": resolution}, shapes)
        status, value, gradient = evaluate(density, np.concatenate([x.ravel() for x in values]))
        expected, *slopes = definition(*values)
        assert status == 0
        # PyTensor keeps some of the priors' constants in float32.
        assert value == pytest.approx(expected, abs=1e-5)
        np.testing.assert_allclose(gradient, np.concatenate(slopes, axis=None), 1e-8, 1e-8)


def test_overflow_and_a_request_to_stop_are_rejected():
    spec = bi.EmbeddingModel()
    shapes = {"direction": (N_ITEMS, 2), "squared_size_log__": (), "sharpness_log__": ()}
    density = TwinDensity(spec).given(answer_arrays(spec, DATA), shapes)
    vector = np.random.default_rng(0).normal(size=2 * N_ITEMS + 2)
    assert [evaluate(density, vector, stop)[0] for stop in (False, True)] == [0, REJECTED]
    for last in (1e4, np.nan):
        assert evaluate(density, np.append(vector[:-1], last))[0] == REJECTED


def test_other_models_are_left_to_pytensor():
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(N_ITEMS, 3)), DATA.items)
    rankings = replace(random_answers([4] * 4), raters=list("aabb"))
    assert has_twin(bi.EmbeddingModel(), rankings)
    for settings in (
        {"raters": "reliability"},
        {"likelihood": "chain"},
        {"distance": "city-block"},
        {"features": features},
        {"features": features, "dim": "auto"},
    ):
        assert not has_twin(bi.EmbeddingModel(**settings), rankings)
    assert not has_twin(bi.EmbeddingModel(), random_queries(9, "odd-one-out", 4))
    for task, ties in (("rank", True), ("rating", False), ("pick", False)):
        assert not has_twin(bi.EmbeddingModel(), random_queries(9, task, ties=ties))


@pytest.mark.parametrize(
    "prior",
    [
        GAMMA,
        HALF,
        EXPONENTIAL,
        BETA,
        *(bi.Prior(x, mu=1, sigma=3) for x in ("Normal", "LogNormal")),
    ],
)
def test_unconstrained_densities_are_scipys(prior):
    backward, frozen = transform_of(prior).backward, prior.to_scipy()
    for u in (-2.0, 0.3, 1.5):
        density = (frozen.cdf(backward(u + 1e-5)) - frozen.cdf(backward(u - 1e-5))) / 2e-5
        assert unconstrained_logp(prior, backward(u)) == pytest.approx(np.log(density), abs=1e-6)
