"""THINGS: 1,854 objects and 371,368 odd ones out, beside VICE's objective in PyTorch.

    python benchmarks/things.py              # measure what is not yet in results/things
    python benchmarks/things.py "with words" # measure these rows again

Run it on an idle machine; it takes about 45 minutes on two cores. The words need the encode extra.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from common import RESULTS, ROOT, peer_environment, print_table, read_split, split_path, timed

import bayes_infotuple as bi
from bayes_infotuple.data.tasks import tuples_of

FOLDER, SEED = RESULTS / "things", 0
HELD_OUT = ("validation", "noise_ceiling")
BRIEF = {"sampler": "langevin", "chains": 1, "tune": 50, "draws": 50}
# VICE's loss wanders by about this much from epoch to epoch.
NEAR_ITS_BEST = 0.001


@cache
def answers(name: str) -> bi.Rankings:
    data = read_split("things", name)
    return data if name == "train" else data.with_items(answers("train").items)


def scores(fit: bi.Posterior) -> dict[str, str]:
    """Of the whole choice among three. Standard errors count a repeated triple once."""
    cells = {}
    for name in HELD_OUT:
        p, queries = fit.first_choices(answers(name)).to_numpy(), answers(name).query_ids
        hits = p.argmax(axis=1) == 0
        error = np.linalg.norm(np.bincount(queries, hits - hits.mean())) / len(hits)
        cells[name] = f"{hits.mean():.4f} ± {error:.3f} / {-np.log(p[:, 0]).mean():.4f}"
        if name == "validation":
            # In ten equal groups by the likeliest option's probability.
            groups = np.array_split(np.argsort(p.max(axis=1)), 10)
            gaps = np.abs([(hits - p.max(axis=1))[group].mean() for group in groups])
            miscalibration = f"{gaps.mean():.3f}, {gaps.max():.3f}"
    return cells | {"Calibration gap: mean, most": miscalibration}


def by_command(name: str, *flags: str) -> dict[str, str]:
    """The whole command, with its reading, diagnostics, count of dimensions and saving."""
    command = [sys.executable, "-m", "bayes_infotuple", "fit", split_path("things", "train")]
    command += ["--dim", "auto", *flags, "--seed", str(SEED), "--out", FOLDER / f"{name}.nc"]
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit(f"the fit of {name} failed")
    minutes, fit = (time.perf_counter() - started) / 60, bi.load(FOLDER / f"{name}.nc")
    diagnosis, sizes = fit.diagnose(), fit.idata.posterior.sizes
    table, verdict = diagnosis.table, "pass" if diagnosis.ok else "fail"
    return scores(fit) | {
        "CPU seconds": f"{usage.ru_utime + usage.ru_stime:,.0f}",
        "Minutes, GB": f"{minutes:.1f}, {usage.ru_maxrss * 1024 / 1e9:.1f}",
        "Axes x draws": f"{sizes['dim']} x {sizes['chain'] * sizes['draw']:,}",
        "Diagnostics": f"{verdict}: R-hat {table.r_hat.max():.3f}, ESS {table.ess_bulk.min():,.0f}",
    }


def words() -> str:
    if not (path := FOLDER / "words.csv").exists():
        items = pd.read_csv(split_path("things", "items"), index_col="item", na_filter=False)
        bi.encode((items.word + ": " + items.definition).to_dict()).to_csv(path)
    return str(path)


def briefly(**settings: object) -> dict[str, str]:
    """One short chain, on one thread. It predicts well, and says nothing of convergence."""
    model, data = bi.EmbeddingModel("auto", **settings), answers("train")
    # This fills the compiler's cache, and loads the model from it.
    model.replace(max_dim=8).fit(data[:20_000], chains=1, tune=1, draws=1, thin=1, random_seed=SEED)
    started = time.process_time()
    fit = model.fit(data, random_seed=SEED, **BRIEF)
    cost = {"CPU seconds": f"{time.process_time() - started:,.0f}"}
    return scores(fit) | cost | {"Axes x draws": f"{fit.mean_coordinates().shape[1]} x 50"}


def vice() -> dict[str, str]:
    """Its best epoch on the validation answers, and the time to come near that."""
    (folder := FOLDER / f"vice-{SEED}").mkdir(exist_ok=True)
    np.savez(FOLDER / "answers.npz", **{x: tuples_of(answers(x)) for x in ("train", *HELD_OUT)})
    python = peer_environment("vice", ["torch==2.13.0", "numpy"])
    peer = ROOT / "benchmarks" / "vice_peer.py"
    subprocess.run([python, peer, FOLDER / "answers.npz", folder, str(SEED)], check=True)
    epochs = pd.read_json(folder / "epochs.jsonl", lines=True)
    losses = epochs.validation.str[1]
    best, near = losses.idxmin(), (losses < losses.min() + NEAR_ITS_BEST).idxmax()
    cells = {name: "{:.4f} / {:.4f}".format(*epochs[name][best]) for name in HELD_OUT}
    seconds = f"{epochs.seconds[best]:,.0f} (epoch {best + 1} of {len(epochs)})"
    return cells | {"CPU seconds": f"{seconds}; {epochs.seconds[near]:,.0f} to within 0.001"}


def afterwards() -> dict[str, str]:
    fit = bi.load(FOLDER / "default.nc")
    jobs = {
        "`diagnose`": fit.diagnose,
        "`score`, 49,842 answers": partial(fit.score, answers("validation")),
        "`loo(2000)`": partial(fit.loo, 2000, random_seed=SEED),
        "200 odd-one-out queries": partial(
            bi.select_queries, fit, task="odd-one-out", n_queries=200, random_seed=SEED
        ),
        "The report": partial(bi.report, fit, FOLDER / "report.html"),
    }
    return {name: f"{timed(job)[0]:.0f} s" for name, job in jobs.items()}


ROWS: dict[str, Callable[[], dict[str, str]]] = {
    "default": partial(by_command, "default"),
    "with words": lambda: by_command("words", "--features", words()),
    "one short chain": briefly,
    "short, learned lapse": partial(briefly, lapse="learned"),
    "short, exponential": partial(briefly, similarity="exponential"),
    "short, dot product": partial(briefly, similarity="dot"),
    "short, sparse axes": partial(briefly, similarity="dot", axes="sparse"),
    "VICE's objective": vice,
    "afterwards": afterwards,
}


def main(again: list[str]) -> None:
    if unknown := set(again) - set(ROWS):
        sys.exit(f"{unknown.pop()} is not one of {', '.join(ROWS)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    rows = {}
    for name, measure in ROWS.items():
        path = FOLDER / f"{name}.json"
        if name in again or not (again or path.exists()):
            path.write_text(json.dumps(measure()))
        if path.exists():
            rows[name] = json.loads(path.read_text())
    if times := rows.pop("afterwards", None):
        print_table("Using the default fit", [times])
    print_table(f"Accuracy / log loss, seed {SEED}", [{"Fit": x, **rows[x]} for x in rows])


if __name__ == "__main__":
    main(sys.argv[1:])
