import json
import subprocess
import sys
from dataclasses import asdict

import pandas as pd
import pytest
import xarray as xr
from studies import image_folder

import bayes_infotuple as bi


def in_new_process(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_help_imports_nothing_heavy():
    code = """
import atexit, sys
from bayes_infotuple.cli.app import main
heavy = {"pymc", "numba", "pandas", "numpy", "torch"}
atexit.register(lambda: print(sorted(heavy & set(sys.modules))))
sys.argv = ["bayes-infotuple", "fit", "--help"]
main()
"""
    printed = in_new_process(code).stdout
    assert "--likelihood" in printed
    assert printed.endswith("[]\n")


def imported_by(*lines):
    code = f"""
import sys
from bayes_infotuple.cli.app import app
for line in {lines!r}:
    app(line.split(), standalone_mode=False)
    print("imported", *sorted({{"pymc", "pytensor", "nutpie", "numba", "dask"}} & set(sys.modules)))
"""
    printed = in_new_process(code).stdout.splitlines()
    return [line.split()[1:] for line in printed if line.startswith("imported")]


def test_commands_import_no_more_of_the_sampler_than_they_use(command, data):
    bi.Study.create("study", data.items)
    fit = "fit answers.csv --out fit.nc --draws 20 --tune 20 --quiet"
    lines = "convert answers.csv --out again.csv", "study status study", f"{fit} --dim 2", fit
    # Some versions of xarray themselves import Dask for any array.
    bare = "import sys, xarray; xarray.Dataset({'a': ('b', [1.0])}); print('dask' in sys.modules)"
    by_xarray = ["dask"] * (in_new_process(bare).stdout == "True\n")
    assert imported_by(*lines) == [[], [], *[[*by_xarray, "numba", "nutpie"]] * 2]


def test_a_saved_fit_suggests_queries_without_pymc(mcmc, tmp_path):
    mcmc.save(tmp_path / "fit.nc")
    code = f"""
import sys, bayes_infotuple as bi
print(len(bi.select_queries(bi.load({str(tmp_path / "fit.nc")!r}))), "pymc" in sys.modules)
"""
    assert in_new_process(code).stdout == "12 False\n"


@pytest.mark.filterwarnings("ignore:every .* answer is among")
def test_fit_score_suggest_and_report(command, mcmc, data, tmp_path):
    assert "Diagnostics passed" in command("fit answers.csv --dim 2 --out exact.nc --seed 0")
    assert bi.load("exact.nc").coordinate_draws().equals(mcmc.coordinate_draws())
    assert json.loads(command("score exact.nc answers.csv --json")) == asdict(mcmc.score(data))
    command("fit answers.csv --model paper-food --dim 2 --method gaussian --out quick.nc")
    assert bi.load("quick.nc").model == bi.EmbeddingModel.load("paper-food").replace(dim=2)
    command("suggest quick.nc --tuple-size 4 --out queries.csv --seed 1")
    expected = bi.select_queries(bi.load("quick.nc"), 4, random_seed=1)
    pd.testing.assert_frame_equal(pd.read_csv("queries.csv"), expected)
    command("report quick.nc exact.nc --out report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Comparison with exact" in page
    assert f"For example: {bi.read_rankings('answers.csv').reading.example}" in page


def test_the_report_finds_the_items_images(command, gaussian, tmp_path, monkeypatch):
    gaussian.save("fit.nc")
    folder, shown = image_folder(tmp_path / "images", 3), {}
    monkeypatch.setattr(bi, "report", lambda *_, thumbnails, **__: shown.update(thumbnails))
    with pytest.raises(RuntimeError, match="no bitmap named after an item: 'item1'"):
        command("report fit.nc --images images --out r.html")
    (folder / "shade2.png").rename(folder / "item7.png")
    command("report fit.nc --images images --out r.html")
    assert shown == {"item7": (folder / "item7.png").resolve()}


def test_convert_maps_columns_and_counts_what_it_sets_aside(command, tmp_path):
    header = "cue,x,y,key,block,rater\n"
    (tmp_path / "a.csv").write_text(header + "a,b,c,j,main,r1\na,a,c,f,main,r1\nb,a,c,f,demo,r1\n")
    (tmp_path / "b.csv").write_text(header + "a,a,c,j,main,r2\na,b,c,,main,r2\na,b,c,q,main,r2\n")
    line = (
        "convert a.csv b.csv --out c.csv --column head=cue --column choices=x,y "
        "--column answer=key --answer-is f,j --where block=main"
    )
    with pytest.raises(RuntimeError, match=r"(?s)b.csv, line 4.*--drop-bad-rows"):
        command(line)
    printed = " ".join(command(f"{line} --drop-bad-rows").split())
    assert "2 catch trials, 1 unanswered query, 1 bad row, 1 other row" in printed
    assert "r1 1 1 100% r2 1 0 0%" in printed
    assert (tmp_path / "c.csv").read_text().splitlines()[1:] == ["a,c,b,b,c,r1"]


@pytest.mark.filterwarnings("ignore:every .* answer is among")
def test_score_reads_any_format_and_keeps_its_json_clean(command, gaussian, data, tmp_path):
    gaussian.save("fit.nc")
    rows = "item1,item2,item3\nitem1,item1,item3\n"
    (tmp_path / "more.csv").write_text(f"head,winner,loser\n{rows}")
    both = data + bi.Rankings(data.items, [0], [[1, 2]])
    scores = json.loads(command("score fit.nc answers.csv more.csv --json"))
    assert scores == pytest.approx(asdict(gaussian.score(both)))
    (tmp_path / "more.csv").write_text("head,winner,loser\nitem1,item2,unicorn\n")
    with pytest.raises(RuntimeError, match="unknown item 'unicorn'"):
        command("score fit.nc more.csv")


def test_simulate_says_how_many_queries_are_needed(command, tmp_path):
    printed = command(
        "simulate --items 12 --strategy gaussian --seeds 2 --budget 3 --jobs 1 --out s"
    )
    assert "Queries needed" in printed
    assert "simulated raters" in printed
    assert xr.load_dataset("s/result.nc").tau.sel(strategy="gaussian").max() > 0.5
    assert (tmp_path / "s" / "learning-curves.png").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.csv --dim 2 --out fit.nc", "missing.csv does not exist"),
        ("fit answers.csv --dim 0 --out fit.nc", "dim must be at least 1"),
        ("fit answers.csv --dim many --out fit.nc", "unless it is .auto."),
        ("fit answers.csv --dim 2 --out nowhere/fit.nc", "the folder nowhere does not exist"),
        ("fit answers.csv --dim 2 --out ./answers.csv", "would be overwritten"),
        ("fit answers.csv --model fancy --out fit.nc", "nor a ready model .default"),
        ("convert answers.csv --column head --out x.csv", "--column takes two names"),
        ("score answers.csv answers.csv", "not a saved fit"),
        ("simulate --items 9 --target 80 --out results", "--target must lie in"),
        ("simulate --items 9 --inversion-rate 0.3 --out results", "only to the plackett-luce"),
        ("simulate --out results", "either --items or --replay"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(command, tmp_path, data, line, message):
    with pytest.raises(RuntimeError, match=f"^Error: .*{message}"):
        command(line)
    assert [path.name for path in tmp_path.iterdir()] == ["answers.csv"]
    assert bi.read_rankings("answers.csv") == data


def test_features_raters_and_top_r_reach_the_model(command, truth):
    pd.concat([truth, truth[:1].rename({"item1": "twin"})]).to_csv("features.csv")
    command("fit answers.csv --model features --features features.csv --method gaussian --out f.nc")
    assert bi.load("f.nc").mean_distances().loc["twin"].drop_sel(other="twin").idxmin() == "item1"
    command("suggest f.nc --tuple-size 6 --ranked 1 --seed 0 --out top.csv")
    expected = bi.select_queries(bi.load("f.nc"), 6, n_ranked=1, random_seed=0)
    assert pd.read_csv("top.csv").information.to_numpy() == pytest.approx(expected.information)
    with pytest.raises(RuntimeError, match="no rater column"):
        command("fit answers.csv --dim 2 --raters reliability --out r.nc")
