import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from sonictap.assets import cache


@pytest.fixture
def kernel_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    monkeypatch.delitem(sys.modules, "numba.core.config", raising=False)  # the other tests keep their kernels
    monkeypatch.setenv("SONICTAP_CACHE", str(tmp_path / "cache"))

    def choose():
        cache.find_room_for_kernels()
        return os.environ["NUMBA_CACHE_DIR"]

    return choose


def test_numba_is_left_alone_where_it_has_room(kernel_folder):
    assert kernel_folder() == ""


def test_a_full_disk_sends_kernels_to_the_cache(kernel_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1e9 * path.is_relative_to(tmp_path)))
    assert kernel_folder() == str(tmp_path / "cache" / "kernels")


def test_with_nowhere_to_keep_them_kernels_are_temporary(kernel_folder, tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    monkeypatch.setattr("os.access", lambda *_: False)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache" / "numba")
    folder = Path(kernel_folder())
    assert folder.is_dir() and folder.name.startswith("sonictap-kernels-")
