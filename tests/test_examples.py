"""The manual's code blocks, run as a reader would. CONTRIBUTING.md gives the rules."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

import pytest
import tutorial_data

import bayes_infotuple as bi
from bayes_infotuple.cli.app import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Chains are short, unless this variable asks for the fits that a reader gets.
IS_FULL_SIZE = os.environ.get("EXAMPLES_SIZE") == "full"
SHORT_CHAINS = {"draws": 100, "tune": 100, "chains": 2}
LANGUAGES = {"python": "python", "py": "python", "sh": "sh", "bash": "sh", "shell": "sh"}
FENCE = re.compile(
    r"^(?P<exempt> *<!-- not run: \S[^\n]* -->\n)?"
    r"(?P<indent> *)```(?P<language>[^\n]*)\n(?P<code>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)
# Output that depends on no draw, which the page must therefore print as it is shown.
PRINTED = re.compile(r"^<!-- printed exactly -->\n```\w+\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# What ties a block's lines together, so that one shell must run them all.
SHELL_STATE = re.compile(r"<<|^\s*((cd|export|for|if|while)\s|\w+=)", re.MULTILINE)


class Block(NamedTuple):
    language: str
    line: int
    code: str


def blocks_of(text):
    return [
        Block(
            LANGUAGES[language],
            text.count("\n", 0, fence.start("code")) + 1,
            re.sub(f"(?m)^{fence['indent']}", "", fence["code"]),
        )
        for fence in FENCE.finditer(text)
        if (language := fence["language"].strip()) in LANGUAGES and not fence["exempt"]
    ]


def bash(code, **options):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = ["bash", "-euo", "pipefail", "-c", code]
    return subprocess.run(command, env=os.environ | {"PATH": path}, check=True, **options)


def run_command(arguments):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stopped:
        patch.setattr(sys, "argv", arguments)
        main()
    assert not stopped.value.code, f"{' '.join(arguments)} ended with: {stopped.value.code}"


def run_shell(code):
    assert not re.search("pip install|study serve", code), f"mark this block 'not run':\n{code}"
    if SHELL_STATE.search(code):
        bash(code)
        return
    for line in code.replace("\\\n", "").splitlines():
        if line.startswith("bayes-infotuple ") and not re.search("[|&;<>]", line.split(" #")[0]):
            # Bash still does the quoting and the wildcards.
            words = bash(rf"printf '%s\0' {line}", stdout=subprocess.PIPE, text=True).stdout
            run_command(words.split("\0")[:-1])
        else:
            bash(line)


def run_page(text, name):
    variables = {"__name__": "__main__"}
    for block in blocks_of(text):
        if block.language == "sh":
            run_shell(block.code)
        else:
            # The padding gives tracebacks the page's own line numbers.
            exec(compile("\n" * (block.line - 1) + block.code, name, "exec"), variables)


def unprinted(text, output):
    """The lines that a page promises and did not print."""
    promised = [line for block in PRINTED.findall(text) for line in block.splitlines()]
    printed = {line.rstrip() for line in output.splitlines()}
    return [line for line in promised if line not in printed]


@pytest.fixture(scope="module")
def demo_output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run_command(["bayes-infotuple", "demo"])
    return folder / "demo-output"


@pytest.fixture
def short_chains(monkeypatch):
    whole = bi.EmbeddingModel.fit

    def fit(model, data, method="mcmc", **options):
        defaults = SHORT_CHAINS if method == "mcmc" and not IS_FULL_SIZE else {}
        return whole(model, data, method, **defaults | options)

    monkeypatch.setattr(bi.EmbeddingModel, "fit", fit)


@pytest.mark.examples
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks_of(page.read_text("utf-8"))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_a_page_runs(page, request, tmp_path, monkeypatch, capfd):
    text = page.read_text("utf-8")
    if page.parent.name == "tutorials":
        tutorial_data.provide(text, request.getfixturevalue("shared_data"), tmp_path, monkeypatch)
    elif "demo-output" in text:
        shutil.copytree(request.getfixturevalue("demo_output"), tmp_path / "demo-output")
    request.getfixturevalue("short_chains")  # after the demo, which runs whole
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    run_page(text, str(page))
    output = "\n".join(capfd.readouterr())
    print(output)  # for pytest -rP
    assert unprinted(text, output) == []


def test_promised_output_is_looked_for():
    page = "<!-- printed exactly -->\n```text\none\ntwo\n```\n\n```text\nroughly\n```\n"
    assert unprinted(page, "zero\none \ntwo more\n") == ["two"]


def test_blocks_run_in_order_unless_exempt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = """
```python
text = "head,rank_1,rank_2\\ndog,cat,whale\\n"
```
<!-- not run: it would fail -->
```python
1 / 0
```
```csv
not,code
```
- In a list:

  ```python
  from pathlib import Path
  Path("one.csv").write_text(text)
  ```
```sh
bayes-infotuple convert o*.csv \\
    --out "two words.csv"  # a comment
mv two* last.csv
```
"""
    run_page(page, "page.md")
    assert "dog,cat,whale" in (tmp_path / "last.csv").read_text()


@pytest.mark.parametrize(
    ("language", "code", "error"),
    [
        ("python", "print(bi)", NameError),
        ("sh", "bayes-infotuple convert absent.csv --out a.csv", AssertionError),
        ("sh", "bayes-infotuple convert --no-such-option", AssertionError),
        ("sh", "cd .\nfalse\ntrue", subprocess.CalledProcessError),
    ],
)
def test_a_broken_block_fails(language, code, error, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error):
        run_page(f"```{language}\n{code}\n```\n", "page.md")
