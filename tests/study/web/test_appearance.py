"""The page fits the screen, and can be used by everyone."""

import os
from collections import Counter
from pathlib import Path

import pytest
from pages import PHONE, button, shown
from playwright.sync_api import expect
from studies import TOKEN, image_folder, new_study, served, unsynced, write_tone  # noqa: F401

SCREENS = [(844, 340), (1366, 650), (360, 640)]
HIDDEN = """selector => [...document.querySelectorAll(selector)].filter((x) => {
  const { left, right, top, bottom } = x.getBoundingClientRect();
  const isOnTop = x.contains(document.elementFromPoint((left + right) / 2, bottom - 12));
  return left < 0 || top < 0 || right > innerWidth || bottom > innerHeight || !isOnTop;
}).length"""
LINES = """texts => texts.map((text) => {
  const range = document.createRange();
  range.selectNodeContents(text);
  return range.getClientRects().length;
})"""


def first_question(visit, address):
    page = visit(f"{address}?rater=p1")
    button(page, "Start").click()
    shown(page, "Question 1 of")
    return page


def on_each_screen(page):
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("new Promise((x) => requestAnimationFrame(() => requestAnimationFrame(x)))")
        yield width, height


def rows_of(page):
    return Counter(x.bounding_box()["y"] for x in page.locator(".ranker-option").all()).values()


def test_six_images_and_next_are_in_sight_in_even_rows(tmp_path, visit):
    with served(new_study(tmp_path, image_folder(tmp_path / "x", 8), tuple_size=7)) as address:
        for screen in on_each_screen(page := first_question(visit, address)):
            assert not page.evaluate(HIDDEN, "img, #task .ranker-next"), screen
            assert len(set(rows_of(page))) == 1, screen


def test_no_item_looks_odd_by_its_place(tmp_path, visit):
    with served(new_study(tmp_path, image_folder(tmp_path / "x"), task="odd-one-out")) as address:
        for screen in on_each_screen(page := first_question(visit, address)):
            assert len(set(rows_of(page))) == 1, screen


def test_long_words_stay_whole_and_a_question_can_run_from_right_to_left(tmp_path, visit):
    words = [f"Donaudampfschifffahrt{letter}" for letter in "abcde"]
    with served(new_study(tmp_path, words, question="מה הכי דומה?")) as address:
        for screen in on_each_screen(page := first_question(visit, address)):
            assert page.locator(".ranker-text").evaluate_all(LINES) == [1] * 5, screen
        expect(page.locator(".ranker-question")).to_have_css("direction", "rtl")


def test_the_words_suit_how_many_are_chosen(tmp_path, visit):
    with served(study := new_study(tmp_path, tuple_size=3)) as address:
        page = visit(f"{address}?rater=p1")
        expect(intro := page.locator("#intro")).to_contain_text("and two below it")
        expect(intro).to_contain_text("the one that seems more similar to the top item. You")
        button(page, "Start").click()
        expect(page.get_by_text("Choose the more similar one.").first).to_be_visible()
        for settings, words in [
            ({}, "Which is more similar to this one?"),
            ({"tuple_size": 5}, "Which are most similar to this one?"),
            ({"n_ranked": 1}, "Which is most similar to this one?"),
            ({"question": "Which tastes like it?"}, "Which tastes like it?"),
        ]:
            study.configure(**settings)
            page.reload()
            expect(page.locator(".ranker-question")).to_have_text(words)


def test_the_status_asks_for_its_token_and_fits_a_phone(tmp_path, visit):
    with served(new_study(tmp_path, max_answers=50)) as address:
        page = visit(f"{address}status", **PHONE)
        page.get_by_label("Token").fill(TOKEN)
        button(page, "Show the status").click()
        expect(page.get_by_role("link", name="batches.csv")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.fixture
def audit():
    if not (path := os.environ.get("BAYES_INFOTUPLE_AXE")):
        pytest.skip("`npm install axe-core`, and set BAYES_INFOTUPLE_AXE to its axe.min.js")

    def check(page):
        page.evaluate(Path(path).read_text("utf-8"))
        found = page.evaluate("axe.run()")
        assert found["passes"]
        assert not [(x["impact"], x["id"], x["nodes"][0]["html"]) for x in found["violations"]]

    return check


@pytest.mark.parametrize(
    ("items", "options"),
    [
        ("images", {"task": "odd-one-out", "ties": True}),
        ("sounds", {"tuple_size": 3}),
        ("images", {"task": "rating", "scale": "slider"}),
        ("labels", {"task": "rating"}),
    ],
)
def test_axe_finds_nothing_in_a_question(tmp_path, visit, audit, items, options):
    if items == "images":
        options = options | {"items": image_folder(tmp_path / items)}
    if items == "sounds":
        (folder := tmp_path / items).mkdir()
        for hertz in (220, 330, 440):
            write_tone(folder / f"{hertz}.wav", hertz)
        options = options | {"items": folder}
    with served(new_study(tmp_path, **options)) as address:
        page = first_question(visit, address)
        page.keyboard.press("ArrowRight")
        page.keyboard.press("1")
        audit(page)


def test_axe_finds_nothing_around_the_questions(tmp_path, visit, audit):
    study = new_study(tmp_path, tuple_size=3, batch_size=3, consent="May we?", max_answers=9)
    with served(study, completion_url="https://x.test") as address:
        audit(page := visit(address))
        button(page, "Start").click()
        expect(button(page, "I agree")).to_be_visible()
        audit(page)
        button(page, "I agree").click()
        for number in (1, 2, 3):
            shown(page, f"Question {number} of")
            page.keyboard.type("1\n")
        expect(page.locator(".ranker-code")).to_be_visible()
        audit(page)
        for link in ("status", f"status?token={TOKEN}"):
            page.goto(address + link)
            audit(page)
