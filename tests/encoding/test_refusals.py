"""What is refused before any model is needed, so with the extra or without."""

import sys
from pathlib import Path

import pandas as pd
import pytest
from studies import image_folder, write_tone

import bayes_infotuple as bi


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("broken.png", b"\x89PNG", "'broken.png': it is not a readable image"),
        ("empty.wav", b"", "'empty.wav': it is not a readable sound"),
        ("clip.mp4", b"\0\0\0\x18ftypmp42", "'clip.mp4': it is a video"),
        ("a.svg", b'<svg xmlns="http://www.w3.org/2000/svg"/>', "a.svg: it is an SVG"),
    ],
)
def test_a_file_that_cannot_be_encoded_is_named(tmp_path, name, content, message):
    folder = image_folder(tmp_path / "images")
    (folder / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        bi.encode(folder)


def test_items_are_of_one_kind(tmp_path):
    folder = image_folder(tmp_path / "images")
    write_tone(folder / "tone.wav", 440)
    with pytest.raises(ValueError, match=r"mix images \('shade1'\) and sounds \('tone'\)"):
        bi.encode(folder)


@pytest.mark.parametrize(
    ("items", "model", "message"),
    [
        ([], None, "no items"),
        (["a", "a"], None, "distinct"),
        ({"a": float("nan")}, None, "'a' needs a text or a path, not nan"),
        ({"a": " "}, None, "'a' needs a text"),
        ({"a": "absent.png"}, None, "absent.png: it is missing"),
        ({"a": Path("absent")}, None, "absent: it is missing"),
        (["a"], [], "encoder must be"),
        (["a"], 3, "encoder must be"),
    ],
)
def test_bad_arguments(items, model, message):
    with pytest.raises(ValueError, match=message):
        bi.encode(items, model)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match=r'needs torch.*pip install "\.\[encode\]"'):
        bi.encode(["cat"])


def test_further_items_need_every_column_to_name_an_encoder(tmp_path):
    features = pd.DataFrame({"model#0": range(5), "size": [3, 1, 4, 1, 5]}, list("abcde"))
    model = bi.EmbeddingModel(features=features)
    study = bi.Study.create(tmp_path / "s.db", features.index, model=model)
    with pytest.raises(ValueError, match="no row for 'cat', and no encoder made them all"):
        study.add_items(["cat"])
