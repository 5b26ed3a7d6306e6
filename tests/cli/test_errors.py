import errno

import pytest


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (MemoryError(), 2, "sonictap: out of memory"),
        (OSError(errno.ENOSPC, "Error writing bytes"), 2, "sonictap: No space left on device; make room"),
        (PermissionError(errno.EACCES, "Permission denied", "a\x1b[2J"), 2, r"sonictap: a\x1b[2J: Permission denied"),
        (KeyboardInterrupt(), 130, "sonictap: interrupted"),
    ],
)
def test_the_machines_troubles_take_one_line(run_cli, monkeypatch, error, status, line):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("sonictap.workflows.inspection.inspect_dataset", fail)
    result = run_cli("inspect", "anything")
    (printed,) = result.err.strip().splitlines()
    assert (result.status, printed[: len(line)]) == (status, line)
