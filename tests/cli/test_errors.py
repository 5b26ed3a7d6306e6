import errno
import io

import pytest

from sonictap import InputError
from sonictap.assets.loading import load_object
from sonictap.cli.main import main
from sonictap.recordings import DatasetWriter, EpisodeInfo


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


def test_labels_print_in_a_code_page_that_lacks_their_letters(tmp_path, monkeypatch):
    with DatasetWriter(tmp_path) as writer:
        writer.write_episode(EpisodeInfo("import", labels={"label": "木é"}), [{"force": 1}])
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    assert main(["inspect", str(tmp_path)]) == 0
    assert b"\\u6728\xe9 1" in printed.getvalue()


@pytest.mark.parametrize("use", [load_object, DatasetWriter])
def test_a_name_in_another_code_page_is_refused(tmp_path, use):
    with pytest.raises(InputError, match="not a UTF-8 name"):
        use(tmp_path / "caf\udce9.obj")
