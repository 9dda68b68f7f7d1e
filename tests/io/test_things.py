"""Files as THINGS, SPoSE and VICE have them, with invented answers."""

import numpy as np
import pandas as pd
import pytest
from synthetic import fit_near

import bayes_infotuple as bi

NAMES = [f"thing_{letter}" for letter in "qazwsxedcrfv"]
# The odd one is last, and every item is shown.
TRIPLETS = np.array([[0, 11, 2], [10, 3, 1], [4, 5, 9], [8, 7, 6], [2, 10, 11]])
LAYOUT = np.random.default_rng(0).gamma(1, size=(12, 3)) * [1, 9, 3]


def answers(data):
    return [({row.alike_1, row.alike_2}, row.odd) for row in data.to_frame().itertuples()]


def expected(labels):
    return [({labels[a], labels[b]}, labels[odd]) for a, b, odd in TRIPLETS]


@pytest.fixture
def names(tmp_path):
    (tmp_path / "unique_id.txt").write_text("\n".join(NAMES) + "\n")
    return tmp_path / "unique_id.txt"


@pytest.fixture
def table(tmp_path):
    places = np.array([2, 0, 1, 2, 0])
    shown = [np.insert(row[:2], at, row[2]) + 1 for row, at in zip(TRIPLETS, places, strict=True)]
    frame = pd.DataFrame(shown, columns=["image1", "image2", "image3"])
    more = {"RT": 2500, "noise_ceiling": [0, 0, 0, 1, 0], "subject_id": list("AABBC"), "age": None}
    frame.assign(choice=places + 1, **more).to_csv(tmp_path / "large.csv", sep="\t", index=False)
    return tmp_path / "large.csv"


@pytest.mark.parametrize("file", ["train_90.npy", "train_90.txt", "trainset.txt"])
def test_arrays_read_with_and_without_names(tmp_path, names, file):
    path = tmp_path / file
    if file.endswith(".npy"):
        np.save(path, TRIPLETS.astype(float))
    else:
        np.savetxt(path, TRIPLETS, fmt="%d" if file == "trainset.txt" else "%.18e")
    plain = bi.read_rankings(path, format="odd-one-out")
    assert plain.items == tuple(map(str, range(12)))
    assert answers(plain) == expected(plain.items)
    named = bi.read_rankings(path, format="odd-one-out", items=str(names))
    assert (list(named.items), answers(named)) == (NAMES, expected(NAMES))


def test_the_published_table_agrees_with_the_arrays(table, names):
    for source in (table, pd.read_table(table)):
        data = bi.read_rankings(source)
        assert answers(data) == expected([str(number) for number in range(12)])
        assert (list(data.raters), set(data.seconds)) == (list("AABBC"), {2.5})
    assert "renumbered from 0" in str(data.reading)
    assert answers(bi.read_rankings(table, items=names)) == expected(NAMES)
    assert len(bi.read_rankings(table, where={"noise_ceiling": 0})) == 4


def test_numbered_items_are_matched_by_number_and_not_by_place(table):
    whole, first = bi.read_rankings(table), pd.read_table(table)[:1]
    assert answers(bi.read_rankings(first, items=whole.items[::-1])) == answers(whole[:1])
    with pytest.raises(ValueError, match="a position from 1"):
        bi.read_rankings(table, answer_is="position0")


def test_a_table_that_only_resembles_it_is_not_guessed(table):
    frame = pd.read_table(table)
    with pytest.raises(ValueError, match="Say what was asked"):
        bi.read_rankings(frame.drop(columns="noise_ceiling"))
    with pytest.raises(ValueError, match="image '0'; THINGS's count from 1"):
        bi.read_rankings(frame.assign(image1=frame.image1 - 1))
    with pytest.raises(ValueError, match="count from 1 to 11"):
        bi.read_rankings(frame, items=NAMES[:-1])


def test_names_that_may_be_off_by_one_are_noticed(names):
    names.write_text("\n".join(["uniqueID", *NAMES]))
    with pytest.warns(UserWarning, match="off by one"):
        bi.read_rankings(TRIPLETS, format="odd-one-out", items=names)
    names.write_text("\n".join(f"{name}\t1" for name in ["Word", *NAMES]))
    with pytest.raises(ValueError, match="one name a line"):
        bi.read_rankings(TRIPLETS, format="odd-one-out", items=names)


def fit_of(labels, sd=1e-9):
    data = bi.Rankings(labels, TRIPLETS[:, 0], TRIPLETS[:, 1:], tasks="odd")
    return fit_near(LAYOUT, data, sd, sharpness=4.0, similarity="dot", axes="sparse")


def test_an_export_is_in_numeric_order_with_the_largest_axis_first(tmp_path):
    lexical = sorted(map(str, range(12)))
    fit, wanted = fit_of(lexical, 0.01), 2 * LAYOUT[np.argsort(np.int64(lexical))][:, [1, 2, 0]]
    for name in ("e.txt", "e.npy", "e.npz"):
        fit.export(tmp_path / name)
    vice = np.load(tmp_path / "e.npz")
    for found in (np.loadtxt(tmp_path / "e.txt"), np.load(tmp_path / "e.npy"), vice["pruned_loc"]):
        np.testing.assert_allclose(found, wanted, atol=0.01)
    np.testing.assert_allclose(vice["pruned_scale"], np.full((12, 3), 0.02), rtol=0.3)


def test_their_softmax_on_an_export_gives_the_fits_probabilities(tmp_path):
    fit = fit_of(NAMES)
    fit.export(tmp_path / "e.npy")
    a, b, odd = np.load(tmp_path / "e.npy")[TRIPLETS.T]
    products = np.array([(a * b).sum(1), (a * odd).sum(1), (b * odd).sum(1)])
    theirs = products[0] - np.logaddexp.reduce(products)
    ours = fit.idata["log_likelihood"]["ranking"].mean(("chain", "draw"))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_an_index_that_the_fit_lacks_keeps_its_row(tmp_path):
    fit, path = fit_of([str(n) for n in range(13) if n != 4]), tmp_path / "e.npy"
    with pytest.warns(UserWarning, match="are NaN.*4.*13"):
        fit.export(path, items=[*NAMES, "y", "z"])
    found = np.load(path)
    assert np.isnan(found[[4, 13]]).all()
    np.testing.assert_allclose(np.delete(found, [4, 13], 0), 2 * LAYOUT[:, [1, 2, 0]], atol=1e-6)
    with pytest.raises(ValueError, match="only 12 names"):
        fit.export(path, items=NAMES)
    with pytest.raises(ValueError, match="may not be indices"):
        fit_of([str(1000 + n) for n in range(12)]).export(path)


def test_the_commands_attach_names_and_export_in_their_order(command, table, names):
    command("convert large.csv --names unique_id.txt --out named.csv")
    assert answers(bi.read_rankings("named.csv")) == expected(NAMES)
    fit_of(NAMES[::-1]).save("fit.nc")
    command("export fit.nc --names unique_id.txt --out e.txt")
    np.testing.assert_allclose(np.loadtxt("e.txt"), 2 * LAYOUT[::-1, [1, 2, 0]], atol=1e-6)
    with pytest.raises(RuntimeError, match="ending"):
        command("export fit.nc --out e.csv")
