"""Where solved modes and generated data are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("SONICTAP_CACHE") or platformdirs.user_cache_dir("sonictap"))
