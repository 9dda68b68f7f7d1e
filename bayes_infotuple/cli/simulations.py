"""Commands that run simulated or replayed raters."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Option

import bayes_infotuple as bi
from bayes_infotuple.cli.answers import Reader, reads_answers
from bayes_infotuple.cli.options import Candidates, Dim, Model, Quiet, Seed, chosen_model, given


def demo(
    out: Annotated[Path, Option(help="The folder to write to.")] = Path("demo-output"),
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Learn a colour wheel from a simulated rater, offline, and write a report."""
    print("A simulated rater ranks colours by likeness. The model sees only the rankings,")
    print("and learns how many axes it needs.")
    from bayes_infotuple._support.progress import announce

    with announce("Loading", not quiet):
        from bayes_infotuple.simulation.demo import run_demo

    history, findings, of_content, written = run_demo(out, seed, progressbar=not quiet)
    print("\nAfter each round (tau is the agreement with the true wheel; 1 is perfect):")
    print(history[["answers", "tau"]].to_string(float_format="{:.3f}".format))
    print(f"\n{of_content}")
    print(f"\n{findings.fit.diagnose(progressbar=False)}\n\n{findings}\n")
    for path, description in written.items():
        print(f"{path}: {description}")


@reads_answers
def simulate(
    read: Reader,
    out: Annotated[Path, Option(help="A folder for the results. A rerun resumes from it.")],
    items: Annotated[int | None, Option(help="How many items, for simulated raters.")] = None,
    replay: Annotated[
        list[Path] | None, Option(help="Or replay these answers; repeatable.")
    ] = None,
    dim: Dim = None,
    model: Model = None,
    strategy: Annotated[
        list[str] | None, Option(help="Repeatable.  [default: infotuple, random]")
    ] = None,
    tuple_size: Annotated[list[int] | None, Option(help="Repeatable.  [default: 3, 5]")] = None,
    oracle: Annotated[
        list[str] | None,
        Option(help="deterministic, plackett-luce or gaussian; repeatable.  [default: gaussian]"),
    ] = None,
    noise_sd: Annotated[
        float | None, Option(help="Of the gaussian rater.  [default: 0.35]")
    ] = None,
    inversion_rate: Annotated[float | None, Option(help="Of the plackett-luce rater.")] = None,
    seeds: Annotated[int, Option(help="Runs of each combination.")] = 4,
    burn_in: Annotated[int, Option(help="Random triplets per head.")] = 5,
    budget: Annotated[int, Option(help="Normalised queries per head after the burn-in.")] = 24,
    target: Annotated[float, Option(help="The tau (on replays, the accuracy) to reach.")] = 0.8,
    candidates: Candidates = None,
    jobs: Annotated[int, Option(help="Parallel runs; -1 is one per core.")] = -1,
    scheduler: Annotated[
        str | None, Option("--scheduler", "--dask", help="A Dask scheduler's address.")
    ] = None,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Compare strategies and tuple sizes, on simulated raters or on recorded answers."""
    if (items is None) == (not replay):
        raise ValueError("give either --items or --replay")
    from bayes_infotuple._support.checks import share
    from bayes_infotuple.simulation.advice import noise_advice, replay_advice
    from bayes_infotuple.simulation.outputs import write_outputs
    from bayes_infotuple.simulation.results import queries_needed

    share("--target", target, one=True)
    recorded, chosen = read(replay) if replay else None, chosen_model(model, dim=dim)
    result = bi.simulate(
        items if recorded is None else recorded,  # type: ignore[arg-type]
        model=chosen,
        seeds=seeds,
        burn_in=burn_in,
        budget=budget,
        n_candidates=candidates,
        folder=out,
        n_jobs=jobs,
        scheduler=scheduler,
        random_seed=seed,
        progressbar=not quiet,
        **given(
            strategies=strategy or None,
            tuple_sizes=tuple_size or None,
            oracles=oracle or None,
            noise_sd=noise_sd,
            inversion_rate=inversion_rate,
        ),
    )
    written = write_outputs(result, out.expanduser())
    goal = "held-out accuracy" if replay else "mean Kendall's tau, with simulated raters"
    print(f"Queries needed, burn-in included, to reach {target:g} ({goal}):")
    table = queries_needed(result, target)
    counts = dict.fromkeys(table.filter(like="queries"), "{:,.0f}".format)
    print(table.to_string(na_rep="-", float_format="{:.3f}".format, formatters=counts))
    if table.queries.isna().any():
        advice = "Try a larger --budget."
        # Where one strategy got there, the target is within reach.
        if recorded is not None and table.queries.isna().all():
            advice = replay_advice(recorded, chosen, target, seed, not quiet)
        print("A dash for queries means that the target was not reached.")
        print(textwrap.fill(advice, 100))
    if table.queries_se[table.queries.notna()].isna().any():
        print("A dash for queries_se means that one seed decides the result; try more --seeds.")
    if recorded is None:
        print(textwrap.fill(noise_advice(result), 100, break_on_hyphens=False))
    print("Wrote", ", ".join(map(str, written)))
