"""The `sonictap_snapshot` fixture. Pytest loads this module in every project that has SonicTap installed."""

import hashlib
import re
from collections.abc import Callable
from typing import Any

import pytest

_LONGEST_STEM = 200  # bytes; file systems take names of 255


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sonictap-update", action="store_true", help="write SonicTap snapshots anew")


@pytest.fixture
def sonictap_snapshot(request: pytest.FixtureRequest) -> Callable[..., None]:
    """`assert_matches_snapshot(env, actions, ...)`, kept in `snapshots/MODULE/TEST.json` beside the test."""
    from .testing import assert_matches_snapshot

    test = request.node.nodeid.partition("::")[2].replace("::", ".")
    # Escaped rather than dropped, so that two tests never share a file.
    stem = re.sub(r"[^\w.\[\]-]", lambda match: f"%{ord(match[0]):02x}", test)
    if len(stem.encode()) > _LONGEST_STEM:
        stem = f"{stem[:40]}-{hashlib.sha256(stem.encode()).hexdigest()[:16]}"
    folder = request.path.parent / "snapshots" / request.path.stem
    calls = 0

    def check(*arguments: Any, **options: Any) -> None:
        __tracebackhide__ = True
        nonlocal calls
        calls += 1
        path = folder / (f"{stem}.json" if calls == 1 else f"{stem}+{calls}.json")
        options.setdefault("update", request.config.getoption("--sonictap-update"))
        assert_matches_snapshot(path, *arguments, **options)

    return check
