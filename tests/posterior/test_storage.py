import h5py
import numpy as np
import pytest
import xarray as xr
from synthetic import QUIET

import bayes_infotuple as bi
from bayes_infotuple._compat import groups_of
from bayes_infotuple.posterior.draws import GaussianDraws
from bayes_infotuple.response.response import Response


def test_a_fit_opens_whole(any_fit, held_out, tmp_path):
    any_fit.save(tmp_path / "fit.nc")
    loaded = bi.load(tmp_path / "fit.nc")
    for name in ("data", "model", "method", "random_seed", "settings", "seconds", "versions"):
        assert getattr(loaded, name) == getattr(any_fit, name)
    ours, theirs = groups_of(loaded.idata), groups_of(any_fit.idata)
    assert ours.keys() == theirs.keys()
    for name, group in ours.items():
        xr.testing.assert_equal(group, theirs[name])
    assert loaded.score(held_out) == any_fit.score(held_out)
    assert loaded.diagnose().ok
    loaded.save(tmp_path / "fit.nc")
    assert (
        bi.load(tmp_path / "fit.nc").distance_draws("item1").equals(any_fit.distance_draws("item1"))
    )


def test_awkward_answers_survive(tmp_path):
    items = ["007", "NA", "猫/犬", "=1+1", "unused"]
    data = bi.Rankings(items, [0, 1], [[1, 2, 3], [3, 0, -1]], [1, 2], ["", "é"], [np.nan, 2.5])
    bi.EmbeddingModel().fit(data, "gaussian", **QUIET).save(tmp_path / "fit.nc")
    assert bi.load(tmp_path / "fit.nc").data == data


def test_gaussian_noise_never_changes_between_releases():
    """A saved gaussian fit stores only the seed of its draws."""
    centre, ones = np.array([[0.0], [10.0]]), np.ones(3)
    draws = GaussianDraws(Response.named("chain"), ones, 0 * ones, centre, 1.0, 7, np.arange(3))
    np.testing.assert_allclose(draws.from_head(0)[1], [11.35075767, 10.57725608, 8.7271724])


def test_a_failed_save_leaves_the_old_file(gaussian, tmp_path, monkeypatch):
    def fill_the_disk(group, store, **_):
        store.set_attribute("written", "half")
        raise OSError("No space left on device")

    (tmp_path / "fit.nc").write_bytes(b"old")
    monkeypatch.setattr(xr.Dataset, "dump_to_store", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        gaussian.save(tmp_path / "fit.nc")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_unusable_files_name_the_cause(mcmc, tmp_path):
    path = tmp_path / "fit.nc"
    mcmc.save(path)
    whole = path.read_bytes()
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 3
    newer = path.read_bytes()
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 0
    unversioned = path.read_bytes()
    xr.Dataset({"x": 1}).to_netcdf(path, engine="h5netcdf")
    middle = len(whole) // 2
    cases = [
        (newer, "format version 3.*upgrade"),
        (unversioned, "damaged or incomplete: format_version must be at least 1"),
        (path.read_bytes(), "not a fit that bayes_infotuple saved"),
        (b"head,rank_1", "not a saved fit"),
        (whole[:middle], "damaged or incomplete"),
        (whole[:middle] + b"flipped!" + whole[middle + 8 :], "damaged or incomplete"),
    ]
    for content, message in cases:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            bi.load(path)


def test_a_newer_model_in_a_fit_is_not_called_damage(gaussian, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(bi.EmbeddingModel, "to_toml", lambda _: "format_version = 3")
        gaussian.save(tmp_path / "fit.nc")
    with pytest.raises(ValueError, match=r"fit\.nc: the model has format version 3.*upgrade"):
        bi.load(tmp_path / "fit.nc")
