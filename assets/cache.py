"""Where solved modes, compiled kernels and generated data are kept."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

import platformdirs

_KERNEL_BYTES = 30_000_000


def cache_folder() -> Path:
    return Path(os.environ.get("SONICTAP_CACHE") or platformdirs.user_cache_dir("sonictap")).expanduser()


def find_room_for_kernels() -> None:
    """Give Numba a folder if its own are read-only or full, as in a container or under a quota. It would fail."""
    package = Path(__file__).parent
    usual = package if os.access(package, os.W_OK) else platformdirs.user_cache_path("numba", appauthor=False)
    if os.environ.get("NUMBA_CACHE_DIR") or _has_room(usual):
        return
    folder = cache_folder() / "kernels"
    if not _has_room(folder):
        folder = tempfile.mkdtemp(prefix="sonictap-kernels-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    if config := sys.modules.get("numba.core.config"):
        config.reload_config()


def _has_room(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(b"0")  # a quota does not show in the free space
        return shutil.disk_usage(folder).free > _KERNEL_BYTES
    except OSError:
        return False
