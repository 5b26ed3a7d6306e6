"""Linear algebra on one thread.

Results then do not depend on the caller's settings. Our matrices are small, too, and threads that wait for each other
on a busy machine made them up to forty times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  # it brings a BLAS of its own, which must be there when the libraries are listed
from threadpoolctl import ThreadpoolController

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_holders = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """Also a decorator. The limit is the whole process's, so it stays until the last thread that asked is done."""
    global _holders
    with _LOCK:
        if not _holders:
            _LIMIT.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _LOCK:
            _holders -= 1
            if not _holders:
                _LIMIT.close()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
