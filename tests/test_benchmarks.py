"""The benchmarks still fit the code. Nothing here depends on how long anything takes."""

import importlib
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[1] / "benchmarks"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    yield importlib.import_module
    for path in FOLDER.glob("*.py"):
        sys.modules.pop(path.stem, None)


def test_every_script_imports(script):
    assert all(script(path.stem).__doc__ for path in FOLDER.glob("*.py"))


def test_the_suite_renews_only_the_rows_that_it_measured(script, tmp_path, monkeypatch, capsys):
    suite, page = script("suite"), tmp_path / "page.md"
    page.write_text(f"Before\n\n{suite.HEADER}\n| dice | kept |\n| help | old |\n\nAfter\n")
    monkeypatch.setattr(suite, "PAGE", page)
    monkeypatch.setattr(sys, "argv", ["suite.py", "hel*", "--write"])
    assert suite.main() == 0
    measured = capsys.readouterr().out.splitlines()[-1]
    assert measured.startswith("| help | command | ")
    assert page.read_text() == f"Before\n\n{suite.HEADER}\n| dice | kept |\n{measured}\n\nAfter\n"
