"""Links within the manual, and the pages that code and notebooks name. Nothing is fetched."""

import json
import re
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, *sorted(ROOT.glob("notebooks/*.ipynb"))]
CODE = [
    path
    for pattern in ("bayes_infotuple/**/*.py", "bayes_infotuple/**/*.jinja", "benchmarks/*.py")
    for path in ROOT.glob(pattern)
] + list(ROOT.glob("models/*.*"))
NAMED_PAGE = re.compile(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?")
parse = cache(MarkdownIt("commonmark").enable("table").parse)


def text_of(path):
    text = path.read_text("utf-8")
    if path.suffix != ".ipynb":
        return text
    cells = json.loads(text)["cells"]
    return "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def links_of(path):
    inner = [child for token in parse(text_of(path)) for child in token.children or ()]
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in inner]
    return [target for target in targets if target and not urlsplit(target).scheme]


def anchors_of(path):
    """As GitHub makes them."""
    tokens, seen = parse(text_of(path)), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(child.content for child in heading.children).lower()
            anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def target_of(link, page):
    name = unquote(urlsplit(link).path)
    return (page.parent / name).resolve() if name else page


def broken(links, page):
    def works(link):
        target, anchor = target_of(link, page), urlsplit(link).fragment
        return target.exists() and (not anchor or anchor in anchors_of(target))

    return [link for link in links if not works(link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page_links_to_what_exists(page):
    assert broken(links_of(page), page) == []


def test_every_page_that_is_named_exists():
    named = {path: NAMED_PAGE.findall(text_of(path)) for path in [*PAGES, *CODE]}
    missing = {path: broken(names, ROOT / "README.md") for path, names in named.items()}
    assert any(named[path] for path in CODE)
    assert {path: names for path, names in missing.items() if names} == {}


def test_the_readme_lists_every_page():
    readme = ROOT / "README.md"
    listed = {target_of(link, readme) for link in links_of(readme)}
    assert {page.resolve() for page in PAGES if page != readme} - listed == set()


def test_every_figure_is_shown():
    shown = {target_of(link, page) for page in PAGES for link in links_of(page)}
    assert {path.resolve() for path in (ROOT / "docs" / "figures").iterdir()} - shown == set()


def test_broken_links_are_found(tmp_path):
    (tmp_path / "other.md").write_text("# A `fit`, twice\n\n# A `fit`, twice\n\n```\n# Code\n```")
    good = ["other.md#a-fit-twice", "other.md#a-fit-twice-1", "#here", "https://example.org/a.md"]
    bad = ["absent.md", "other.md#code", "other.md#a-fit-twice-2", "#there"]
    rows = "".join(f"| [a]({link}) |\n" for link in good + bad)
    page = tmp_path / "page.md"
    page.write_text(f"# Here\n\n| Link |\n|---|\n{rows}\n![a](absent.png) `[a](code.md)`")
    assert broken(links_of(page), page) == [*bad, "absent.png"]
