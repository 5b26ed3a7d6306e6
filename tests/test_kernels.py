"""Compiled results follow the source, whatever was compiled or cached before."""

import gc
import importlib
import sys

import numpy as np
import pytest

from sonictap.kernels import _source_digest, fast_kernel, kernel

CALLEE = """
from sonictap.kernels import helper
@helper
def shifted(x):
    return x + {shift}
"""
CALLER = """
from sonictap.kernels import kernel
from .callee import shifted
from .constants import FACTOR
@kernel
def both(x):
    return shifted(x) * FACTOR
"""


def test_a_cached_kernel_is_reused_until_a_callee_or_a_constant_in_another_file_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (folder := tmp_path / "upgraded").mkdir()
    (folder / "caller.py").write_text(CALLER)

    def run(shift, factor):
        (folder / "callee.py").write_text(CALLEE.format(shift=shift))
        (folder / "constants.py").write_text(f"FACTOR = {factor}")
        _source_digest.cache_clear()
        for name in ("caller", "callee", "constants"):
            sys.modules.pop(f"upgraded.{name}", None)
        both = importlib.import_module("upgraded.caller").both
        return both(1), both.stats.cache_hits.total()

    assert [run(1, 10), run(1, 10), run(2, 10), run(2, 20)] == [(20, 0), (20, 1), (30, 0), (60, 0)]
    assert gc.isenabled()


@kernel
def exact(a, b):
    return (a + b) - b + 1 / a


@fast_kernel
def hasty(a, b):
    return exact(a, b)


def test_a_kernel_keeps_its_own_arithmetic_when_a_fast_one_calls_it_first():
    hasty(1.0, 1e20)
    assert exact(1.0, 1e20) == np.float64(1.0) + 1e20 - 1e20 + 1
    with pytest.raises(ZeroDivisionError):
        exact(0.0, 1.0)
