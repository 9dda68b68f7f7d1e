"""Speed as ratios to hand-written baselines, and time and memory at the paper's full size.

    python benchmarks/speed.py            # measure what is not yet in results/speed, and print all
    python benchmarks/speed.py fits scale # measure these parts again

Run it on an idle machine. It takes about 15 minutes on two cores.
"""

import json
import sys

import speed_ratios
import speed_scale
from common import RESULTS, print_table

TABLES = {
    "Against baselines": {
        "information": speed_ratios.information,
        "queries": speed_ratios.selection,
        "fits": speed_ratios.fits,
        "refit": speed_ratios.refit,
        "point": speed_ratios.point_estimates,
    },
    "Selection at tuple size 10": {"selection": speed_scale.wide_selection},
    "Scale": {"scale": speed_scale.scale},
}


def main(again: list[str]) -> None:
    known = [name for parts in TABLES.values() for name in parts]
    if unknown := set(again) - set(known):
        sys.exit(f"{unknown.pop()} is not one of {', '.join(known)}")
    folder = RESULTS / "speed"
    folder.mkdir(parents=True, exist_ok=True)
    for title, parts in TABLES.items():
        rows = []
        for name, measure in parts.items():
            path = folder / f"{name}.json"
            if name in again or not (again or path.exists()):
                print(f"Measuring {name}...", file=sys.stderr, flush=True)
                path.write_text(json.dumps(list(measure())))
            rows += json.loads(path.read_text()) if path.exists() else []
        if rows:
            print_table(title, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
