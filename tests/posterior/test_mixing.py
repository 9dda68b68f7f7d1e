import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bayes_infotuple.posterior.mixing import mixing_measures


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("n_chains", "n_draws"), [(2, 10), (3, 13), (2, 51), (4, 400)])
def test_every_measure_is_arvizs(n_chains, n_draws):
    noise = np.random.default_rng(0).normal(size=(6, n_chains, n_draws))
    chains = [lfilter([1], [1, -memory], noise) for memory in (-0.9, 0, 0.6, 0.99)]
    apart = noise + np.arange(n_chains)[:, None]
    with_repeats = noise[..., np.arange(n_draws) // 3]
    odd = np.ones((2, n_chains, n_draws))
    odd[1, 0, 3] = np.nan
    values = np.concatenate([*chains, apart, with_repeats, noise.round(), np.exp(3 * noise), odd])
    found = mixing_measures(values)
    expected = {
        "mcse_mean": array_stats.mcse(values, method="mean"),
        "ess_bulk": array_stats.ess(values, method="bulk"),
        "ess_tail": array_stats.ess(values, method="tail", prob=(0.05, 0.95)),
        "r_hat": array_stats.rhat(values),
    }
    for name, theirs in expected.items():
        np.testing.assert_allclose(found[name], theirs, rtol=1e-9, err_msg=name)
