"""The site's configuration; `make docs` builds it.

The source folder is the repository's root, so the relative links that work on GitHub work here.
"""

import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from pygments.lexers import TextLexer
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode
from typer.main import get_command

import bayes_infotuple
from bayes_infotuple.cli.app import app as command_line

# Sphinx imports what it documents, and `plots` and its like are attributes, not import paths.
for public in bayes_infotuple.__all__:
    if isinstance(namespace := getattr(bayes_infotuple, public), ModuleType):
        sys.modules[f"bayes_infotuple.{public}"] = namespace

project = "bayes_infotuple"
release = bayes_infotuple.__version__
copyright = "The bayes_infotuple developers"

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/**", "notebooks/*.ipynb"]
exclude_patterns = [".*", "**/.*", "benchmarks", "build", "docs/templates"]
templates_path = [str(Path(__file__).parent / "templates")]

# Dashes only: the transpose in L L' is no quotation mark.
smartquotes_action = "D"
myst_heading_anchors = 3
nb_execution_mode = "off"

# In a docstring, `name` links to that name, and it is an error if there is none.
default_role = "py:obj"
nitpicky = True
# Types and base classes are often another library's, and the build fetches no inventories.
nitpick_ignore_regex = [("py:class", ".*")]
autodoc_member_order = "groupwise"
autodoc_typehints = "none"
add_module_names = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["static"]
html_css_files = ["notebooks.css"]
html_copy_source = False
copybutton_prompt_text = r">>> |\.\.\. "
copybutton_prompt_is_regexp = True


def navigation(readme: str) -> str:
    """The sidebar has the headings and links of the README's Documentation section."""
    section = readme.partition("\n## Documentation\n")[2].partition("\n## ")[0]
    trees = ""
    for group in section.split("\n### ")[1:]:
        caption = group.partition("\n")[0]
        entries = re.findall(r"\[([^]]+)\]\(([^)#]+)\)", group)
        pages = "".join(f"{name} <{path}>\n" for name, path in entries)
        trees += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}```\n"
    return trees


def help_sections(command: Any, name: str, parent: Any = None) -> Iterator[str]:
    """Each command's own --help, under a heading."""
    context = command.context_class(command, parent=parent, info_name=name, terminal_width=84)
    if hasattr(command, "commands"):
        for inner_name, inner in command.commands.items():
            yield from help_sections(inner, inner_name, context)
    else:
        title = context.command_path.partition(" ")[2]
        yield f"\n## {title}\n\n```text\n{command.get_help(context)}\n```\n"


def add_generated_text(app: Sphinx, page: str, source: list[str]) -> None:
    if page == root_doc:
        source[0] += navigation(source[0])
    elif page == "docs/commands":
        source[0] += "".join(help_sections(get_command(command_line), "bayes-infotuple"))


def link_short_name(app: Sphinx, env: Any, node: Any, text: Any) -> Any:
    """Docstrings write `Posterior.save` or `kendall_tau`, wherever those are defined."""
    if (node.get("refdomain"), node.get("reftype")) != ("py", "obj"):
        return None
    ending = f".{node['reftarget']}"
    found = [
        entry
        for name, entry in env.domains.python_domain.objects.items()
        if name.endswith(ending) and not entry.aliased
    ]
    if len(found) != 1:
        return None
    page = node.get("refdoc", root_doc)
    return make_refnode(app.builder, page, found[0].docname, found[0].node_id, text)


def hide_constructor(app: Sphinx, kind: str, name: str, *_: Any) -> tuple[str, None] | None:
    """These classes come from calls, and their constructors are not public."""
    is_result = name.count(".") > 2 or name.endswith((".Posterior", ".Study"))
    return ("", None) if kind == "class" and is_result else None


def add_front_page(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        shutil.copyfile(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", add_generated_text)
    app.connect("autodoc-process-signature", hide_constructor)
    app.connect("missing-reference", link_short_name)
    app.connect("build-finished", add_front_page)
