"""The reference pages against the interface that they describe."""

import inspect
import re
from operator import attrgetter
from pathlib import Path

import pytest
from typer.main import get_command

import bayes_infotuple as bi
from bayes_infotuple.cli.app import app

ROOT = Path(__file__).parents[1]


def public_names():
    for name in bi.__all__:
        if inspect.ismodule(value := getattr(bi, name)):
            yield from (f"{name}.{inner}" for inner in value.__all__)
        else:
            yield name


def test_the_reference_lists_exactly_the_public_names():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert sorted(re.findall(r"(?m)^   (\w[\w.]*)$", page)) == sorted(public_names())


@pytest.mark.parametrize("name", list(public_names()))
def test_a_public_name_has_a_docstring_with_an_example(name):
    assert re.search(r"(?s)\w.*Examples\n\s*-+\n.*>>> ", attrgetter(name)(bi).__doc__ or "")


def test_the_command_table_lists_every_command():
    rows = (ROOT / "docs" / "commands.md").read_text("utf-8").splitlines()
    cells = " ".join(row.split("|")[1] for row in rows if row.startswith("| `"))
    commands = get_command(app).commands
    assert set(re.findall(r"[\w-]+", cells)) == {*commands, *commands["study"].commands}


def test_the_citation_has_the_package_version():
    assert f"\nversion: {bi.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
