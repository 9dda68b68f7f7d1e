"""What can be tried on any computer of Windows, macOS and clusters."""

import io
import os
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from packaging.requirements import Requirement
from studies import ITEMS, new_study

import bayes_infotuple as bi
from bayes_infotuple.cli.app import main
from bayes_infotuple.study.store.database import sqlite_uri
from bayes_infotuple.study.worker import Worker


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (r"\\lab\share\a study.db", "file:////lab/share/a%20study.db"),
        (r"\\?\UNC\lab\share\s.db", "file:////lab/share/s.db"),
        (r"C:\100%\s#1.db", "file:///C:/100%25/s%231.db"),
        (r"\\?\C:\s.db", "file:///C:/s.db"),
    ],
)
def test_a_windows_path_becomes_a_uri_without_a_host(path, uri):
    assert sqlite_uri(PureWindowsPath(path)) == uri


@pytest.mark.skipif(os.name != "posix", reason="there, two slashes are a network share")
def test_sqlite_opens_a_path_that_starts_like_a_share(tmp_path):
    path = new_study(tmp_path, name="100% ?#é.db").path
    uri = sqlite_uri(PurePosixPath(f"/{path}"))
    with closing(sqlite3.connect(f"{uri}?mode=ro", uri=True)) as db:
        assert db.execute("SELECT count(*) FROM items").fetchone() == (len(ITEMS),)


def test_commits_ask_macos_to_flush_the_drive(tmp_path):
    with new_study(tmp_path)._store.write() as db:
        assert db.execute("PRAGMA fullfsync").fetchone()[0] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it looks in /proc")
def test_the_worker_has_no_pipe_to_wait_on_and_stops_when_asked(tmp_path):
    """On Windows, a thread that reads a pipe can hang the import of NumPy."""
    with Worker(new_study(tmp_path, method="gaussian")._store) as worker:
        assert Path(f"/proc/{worker.process.pid}/fd/0").readlink() == Path(os.devnull)
    assert worker.process.poll() is not None


def test_a_cp1252_console_does_not_fail_finished_work(tmp_path, monkeypatch):
    (tmp_path / "items.txt").write_text("\n".join(ITEMS))
    arguments = ["study", "create", str(tmp_path / "犬.db"), "--items", str(tmp_path / "items.txt")]
    monkeypatch.setattr(sys, "argv", ["bayes-infotuple", *arguments])
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit) as ending:
        main()
    console.seek(0)
    assert not ending.value.code and r"\u72ac.db with 12 items" in console.read()


def test_an_intel_mac_gets_a_numba_that_has_wheels():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    numba = [x for x in map(Requirement, project["project"]["dependencies"]) if x.name == "numba"]

    def allows(version, machine):
        mac = {"sys_platform": "darwin", "platform_machine": machine}
        return all(version in x.specifier for x in numba if not x.marker or x.marker.evaluate(mac))

    assert allows("0.62.1", "x86_64") and allows("0.63", "arm64") and not allows("0.63", "x86_64")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep their caches elsewhere")
@pytest.mark.parametrize(
    "first",
    [
        "import bayes_infotuple as bi; bi.Study.create('s.db', list('abcdef')).ask()",
        "from bayes_infotuple.metric import LMNN",
    ],
    ids=["study", "metric"],
)
def test_work_starts_with_no_writable_cache(tmp_path, first):
    # A file in a folder's place stops even root.
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(bi.__file__).parent, tmp_path / bi.__name__, ignore=ignored)
    for path in [tmp_path / "home", *(x.with_name("__pycache__") for x in package.rglob("*.py"))]:
        path.touch()
    (tmp_path / "temporary").mkdir()
    places = {"HOME": "home", "PYTHONPATH": ".", "TMPDIR": "temporary"}
    script = (
        first + "\nimport pytensor as p; p.config.compiledir.mkdir(parents=True, exist_ok=True)"
    )
    environment = {"PATH": os.environ["PATH"]} | {x: str(tmp_path / y) for x, y in places.items()}
    command = [sys.executable, "-c", script]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0 and "set XDG_CACHE_HOME" in run.stderr, run.stderr
    assert not list((tmp_path / "temporary").glob("bayes-infotuple-*"))
