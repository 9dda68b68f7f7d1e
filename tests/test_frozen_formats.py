"""Files of each format version, from simulated answers. Never make them again: they must open."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
import xarray as xr
from own_parts import Grouped, Stretched

import bayes_infotuple as bi
from bayes_infotuple.simulation import experiment

FIXTURES = Path(__file__).parent / "fixtures"
EXPERIMENT = {"strategies": ["paper"], "tuple_sizes": [4], "seeds": 2, "budget": 4, "n_jobs": 1}


def numbers_of(fit):
    numbers = {
        **asdict(fit.score(fit.data)),
        "answers": len(fit.data),
        "seed": fit.random_seed,
        "last draw": float(fit.distance_draws("item1").sel(item="item2")[-1]),
        "mean distance": float(fit.mean_distances().loc["item3", "item7"]),
    }
    if fit.model.features is not None:
        numbers["relevance"] = fit.feature_table().loc["size", "mean"]
        numbers["rater's distance"] = float(fit.for_rater("r2").mean_distances()[0, 1])
        numbers["rater's lapse"] = fit.rater_table().lapse["r2"]
    return numbers


@pytest.fixture(scope="module")
def recorded():
    return json.loads((FIXTURES / "recorded-v1.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["mcmc", "gaussian", "raters-features"])
@pytest.mark.filterwarnings("ignore:every .* answer is among")
def test_a_fit_of_version_1_gives_its_recorded_numbers(recorded, name, tmp_path):
    fit = bi.load(FIXTURES / f"fit-{name}-v1.nc")
    assert numbers_of(fit) == pytest.approx(recorded[name], rel=1e-5)
    fit.save(tmp_path / "again.nc")
    assert numbers_of(bi.load(tmp_path / "again.nc")) == numbers_of(fit)
    assert xr.load_dataset(tmp_path / "again.nc").attrs["format_version"] == 1


def test_a_specification_of_version_1_opens():
    model = bi.EmbeddingModel.load(FIXTURES / "model-v1.toml")
    assert (model.dim, model.mu, model.raters) == (2, 0.25, "individual")
    assert model.features.columns == ("size", "hue", "noise")
    assert model == bi.load(FIXTURES / "fit-raters-features-v1.nc").model


@pytest.mark.filterwarnings("ignore:every .* answer is among")
def test_a_fit_with_a_specification_of_version_2_gives_its_recorded_numbers():
    fit = bi.load(FIXTURES / "fit-own-parts-v2.nc")
    recorded = json.loads((FIXTURES / "recorded-v2.json").read_text(encoding="utf-8"))
    assert numbers_of(fit) == pytest.approx(recorded["own-parts"], rel=1e-5)
    prior = Grouped({item: "ab"[number % 2] for number, item in enumerate(fit.items)})
    model = bi.EmbeddingModel(similarity=Stretched(1.5), distance=1.5, coordinate_prior=prior)
    assert fit.model == model == bi.EmbeddingModel.load(FIXTURES / "model-v2.toml")


def test_a_specification_of_sparse_axes_opens():
    model = bi.EmbeddingModel("auto", max_dim=5, similarity="dot", axes="sparse")
    assert bi.EmbeddingModel.load(FIXTURES / "model-sparse-v2.toml") == model


@pytest.mark.filterwarnings("ignore:every .* answer is among")
def test_a_fit_with_learned_axes_gives_its_recorded_numbers():
    fit = bi.load(FIXTURES / "fit-auto-v2.nc")
    recorded = json.loads((FIXTURES / "recorded-v2.json").read_text(encoding="utf-8"))
    assert numbers_of(fit) == pytest.approx(recorded["auto"], rel=1e-5)
    assert fit.model == bi.EmbeddingModel("auto", max_dim=4, similarity="exponential")


def test_a_fit_with_content_gives_its_recorded_weights():
    fit = bi.load(FIXTURES / "fit-content-v2.nc")
    recorded = json.loads((FIXTURES / "recorded-v2.json").read_text(encoding="utf-8"))
    assert fit.content_table().weight.to_dict() == pytest.approx(recorded["content"], rel=1e-5)
    assert (fit.model.dim, fit.data.reading.n_answers) == ("auto", 40)


@pytest.mark.filterwarnings("ignore:every .* answer is among")
def test_a_fit_of_version_2_gives_its_recorded_numbers():
    fit = bi.load(FIXTURES / "fit-tasks-v2.nc")
    recorded = json.loads((FIXTURES / "recorded-v2.json").read_text(encoding="utf-8"))
    assert numbers_of(fit) == pytest.approx(recorded["tasks"], rel=1e-5)
    assert set(fit.data.tasks) == {"rank", "odd", "central", "quadruplet"}


@pytest.mark.filterwarnings("ignore:every .* answer is among")
def test_a_fit_of_ratings_ties_and_groups_gives_its_recorded_numbers():
    fit = bi.load(FIXTURES / "fit-ratings-v2.nc")
    recorded = json.loads((FIXTURES / "recorded-v2.json").read_text(encoding="utf-8"))
    assert numbers_of(fit) == pytest.approx(recorded["ratings"], rel=1e-5)
    assert set(fit.data.groups) == {"experts", "novices"}


def test_a_study_of_later_tasks_opens_and_is_of_version_2(tmp_path):
    initial = bi.load(FIXTURES / "fit-tasks-v2.nc").data
    stored = bi.Study.open(shutil.copy(FIXTURES / "study-tasks-v2.db", tmp_path))
    for study in (stored, bi.Study.create(tmp_path / "new.db", initial=initial)):
        study.configure(max_answers=100)
        assert study.rankings() == initial
        with study._store.read() as db:
            assert db.execute("PRAGMA user_version").fetchone()[0] == 2


def test_a_study_of_another_task_opens_and_carries_on(tmp_path):
    study = bi.Study.open(shutil.copy(FIXTURES / "study-odd-v2.db", tmp_path))
    table = study.rankings().to_frame()
    assert table["odd"].tolist() == ["item3", "item3", "item2", "item3"]
    assert table["tie"].tolist() == ["no", "yes", "no", "no"]
    assert set(table["group"]) == {"experts"}
    assert study.batches()[["answers", "passed"]].to_numpy().tolist() == [[5, 1]]
    study.tell((query := study.ask("another", in_batch=True)).id, query.head)
    assert study.rankings().to_frame()["odd"].iloc[-1] == query.head


def test_a_specification_with_no_newer_setting_is_written_as_it_was():
    text = (FIXTURES / "model-v1.toml").read_text(encoding="utf-8")
    assert bi.EmbeddingModel.from_toml(text).to_toml() == text


def test_an_experiment_of_version_1_resumes_without_running(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(experiment, "run_to_the_end", lambda *_, **__: pytest.fail("ran again"))
    folder = shutil.copytree(FIXTURES / "experiment-v1", tmp_path / "experiment")
    for result in (
        bi.simulate(8, folder=folder, **EXPERIMENT),
        xr.load_dataset(folder / "result.nc"),
    ):
        assert result.tau.values.ravel().tolist() == recorded["tau"]
        assert bi.metrics.queries_needed(result, 0.01).queries.tolist() == [40]


def test_the_report_lists_raters_and_features(tmp_path):
    fit = bi.load(FIXTURES / "fit-raters-features-v1.nc")
    page = bi.report(fit, tmp_path / "r.html", progressbar=False).read_text(encoding="utf-8")
    features, raters = page.split("<h2>Features</h2>")[1].split("<h2>Raters</h2>")
    assert f"<td>{fit.feature_table().loc['size', 'mean']:.3f}</td>" in features
    assert "<th>r2</th>" in raters
