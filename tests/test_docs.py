"""The manual's Python and the examples run, its commands parse, and its links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import click
import pytest

from sonictap.cli.main import sonictap

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The documented commands that need no file of the user's and take seconds.
QUICK = r"objects --category|modes mug-003|explore (--contents|mug-003)"


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.py").write_text("\n".join(code_of(page)), encoding="utf-8")
    runpy.run_path("page.py", run_name="__main__")


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_an_example_runs(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source = example.read_text(encoding="utf-8")
    if "stable_baselines3" in source:  # one short round of learning
        source = source.replace("range(8)", "range(1)").replace("1024", "64").replace("512", "64")
    exec(compile(source, example, "exec"), {"__name__": "__main__"})
    assert capsys.readouterr().out


def commands_of(page):
    """The words of each command, and whether it stands in a block. One in a sentence may be only its start."""
    text = page.read_text(encoding="utf-8")
    start = r"(?:sonictap|\./run(?! test| bench| setup))"
    for whole, pattern in ((True, rf"^{start} ((?:.*\\\n)*.*)"), (False, rf"`{start} ([^`]*)`")):
        for line in re.findall(pattern, text, re.MULTILINE):
            line = re.sub(r"[\[\]&]|\\\n|\.\.\.|--help", "", line).replace("TASK", "touch")
            yield whole, shlex.split(line, comments=True)


def parse(words):
    command, context = sonictap, click.Context(sonictap)
    while isinstance(command, click.Group) and words:
        _, command, words = command.resolve_command(context, words)
    if not isinstance(command, click.Group):
        command.make_context(command.name, words, context)


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands_of(page))], ids=lambda page: page.name)
def test_a_pages_commands_parse_and_the_quick_ones_run(page, run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for whole, words in commands_of(page):
        try:
            parse(words)
        except click.MissingParameter:
            assert not whole, words
        except click.BadOptionUsage as error:
            assert not whole and words[-1] == error.option_name, words
        if whole and re.match(QUICK, " ".join(words)):
            result = run_cli(*words)
            assert result.status == 0 and result.out, result.err


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-").lower() for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_scripts_lead_somewhere_and_the_readme_lists_the_page(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
    assert [path for path in re.findall(r"(?:benchmarks|examples)/\w+\.py", text) if not (ROOT / path).exists()] == []
    assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text(encoding="utf-8")
