"""What the tutorials download, rebuilt from local copies of the same answers.

Each file has its source's path, labels and layout, less the columns that the copies lack.
"""

import shutil

import pandas as pd


def provide(page, copies, folder, monkeypatch):
    """Put in ``folder`` what the text of ``page`` would download."""
    monkeypatch.setenv("BAYES_INFOTUPLE_DATA", str(copies / "downloads"))
    if "sketch_triplets" in page:
        shapes(copies, folder)
    if "faces.csv" in page:
        faces(copies, folder)


def _splits(folder):
    tables = {name: pd.read_csv(folder / f"{name}.csv") for name in ("train", "test")}
    return pd.concat(tables, names=["split"]).reset_index("split").reset_index(drop=True)


def _indices(columns):
    number = {label: place for place, label in enumerate(sorted(set(columns["head"])))}
    return {part: labels.map(number) for part, labels in columns.items()}


def _sides(table):
    """The copies do not say which item was on the left, so here the winner alternates."""
    is_left = table.index % 2 == 0
    return table.rank_1.where(is_left, table.rank_2), table.rank_2.where(is_left, table.rank_1)


def shapes(copies, folder):
    """A Salmon export and its pictures, as in github.com/kushinm/sketch_triplets."""
    data = folder / "sketch_triplets" / "data"
    (pictures := data / "fleming_adjusted_stim").mkdir(parents=True)
    for path in (copies / "shapes" / "images").iterdir():
        shutil.copyfile(path, pictures / path.name.removeprefix("shape_"))
    table = _splits(copies / "shapes").replace(r"^shape_(.*)", r"\1.png", regex=True)
    table = table.sort_values("rater", kind="stable", ignore_index=True)
    left, right = _sides(table)
    files = {"head": table["head"], "left": left, "right": right, "winner": table.rank_1}
    export = _indices(files) | {"puid": table.rater, "response_time": table.seconds}
    export |= {f"{part}_filename": labels for part, labels in files.items()}
    (data / "fleming_NEXT").mkdir()
    pd.DataFrame(export).to_csv(data / "fleming_NEXT" / "responses.csv", index=False)


def faces(copies, folder):
    """A tripletTools table, as in github.com/Knowledge-and-Concepts-Lab/tripletTools."""
    table = _splits(copies / "faces")
    left, right = _sides(table)
    export = _indices({"head": table["head"], "winner": table.rank_1, "loser": table.rank_2})
    export |= {"worker_id": table.rater, "Center": table["head"], "Left": left, "Right": right}
    export |= {"Answer": table.rank_1, "sampleSet": table.split}
    pd.DataFrame(export).to_csv(folder / "faces.csv", index=False)
