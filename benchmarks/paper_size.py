"""A default fit at the size of the InfoTuple paper's human study, beside the first release's.

    python benchmarks/paper_size.py          # about 20 minutes; it resumes from results/paper-size

The answers are simulated. Each fit has a new process, with full compiler caches, and uses public
names only. Times are CPU seconds, summed over threads, and include the diagnostics.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from speed_baselines import peak_bytes, simulated_answers

import bayes_infotuple as bi

RELEASE, DIM, ANSWERS_PER_ITEM, HELD_OUT, SEED = "c3fc22e", 4, 64, 10_000, 0
# By name: the commit, the number of items and the fit's options.
FITS = {
    "The first release": (RELEASE, 3000, {}),
    "Now": (None, 3000, {}),
    "Now, a tenth of the size": (None, 300, {}),
    "Now, a tenth, by Langevin": (None, 300, {"sampler": "langevin"}),
}


def measure(n_items: int, options: dict) -> dict[str, str]:
    model, count = bi.EmbeddingModel(dim=DIM), ANSWERS_PER_ITEM * n_items
    model.fit(simulated_answers(20, 200, DIM, SEED), draws=10, tune=10, progressbar=False)
    answers = simulated_answers(n_items, count + HELD_OUT, DIM, SEED)
    started = time.process_time()
    fit = model.fit(answers[:count], random_seed=SEED, **options)
    diagnosis = fit.diagnose()
    seconds, peak = time.process_time() - started, peak_bytes()
    score, table = fit.score(answers[count:]), diagnosis.table
    # As simulated_answers draws it.
    truth = np.random.default_rng(SEED).normal(size=(n_items, DIM))
    truth /= np.sqrt(2 * truth.var(axis=0, ddof=1).sum())
    covered = []
    for head in range(0, n_items, n_items // 100):
        draws = np.delete(fit.distance_draws(fit.items[head], scale="relative").values, head, 1)
        true = np.delete(np.linalg.norm(truth - truth[head], axis=1), head)
        lower, upper = np.quantile(draws[::4], [0.05, 0.95], axis=0)
        covered.append(((lower < true) & (true < upper)).mean())
    verdict = "pass" if diagnosis.ok else "fail"
    return {
        "Sampler": fit.settings.get("sampler", "nuts"),
        "CPU seconds": f"{seconds:,.0f}",
        "Peak GB": f"{peak / 1e9:.2f}",
        "Accuracy / log loss": f"{score.accuracy:.4f} / {score.log_loss:.4f}",
        "90% intervals cover": f"{np.mean(covered):.3f} ± {np.std(covered) / 10:.3f}",
        "Diagnostics": f"{verdict}: R-hat {table.r_hat.max():.3f}, ESS {table.ess_bulk.min():,.0f}",
    }


def main(names: list[str]) -> None:
    # This imports names that the release may lack.
    from common import RESULTS, ROOT, checkout_of, print_table

    (folder := RESULTS / "paper-size").mkdir(parents=True, exist_ok=True)
    rows = []
    for name in names or FITS:
        commit, n_items, options = FITS[name]
        if not (path := folder / f"{name}.json").exists():
            package = checkout_of(commit) if commit else ROOT
            command = [sys.executable, Path(__file__), "--fit", str(n_items), json.dumps(options)]
            path.write_bytes(
                subprocess.check_output(command, env=os.environ | {"PYTHONPATH": package})
            )
        rows.append({"Fit": name, **json.loads(path.read_text())})
    print_table(f"{ANSWERS_PER_ITEM} simulated 5-tuples an item, seed {SEED}", rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fit"]:
        print(json.dumps(measure(int(sys.argv[2]), json.loads(sys.argv[3]))))
    else:
        main(sys.argv[1:])
