import pytest


def test_with_no_rig_file_it_only_lists_devices(run_cli):
    assert set(run_cli("doctor", "--json").json) == {"serial_ports", "sound_cards"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--recover"], "--rig"),
        (["--setup", "--rig", "new.yaml"], "needs --port"),
        (["--rig", "absent.yaml"], "cannot read the rig file"),
        (["--setup", "--rig", "new.yaml", "--port", "ttyUSB0"], "brltty"),
        (["--setup", "--rig", "new.yaml", "--port", "ttyUSB0", "--servo-ids", 1, 1, 2, 3], "servo ID of its own"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(run_cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = run_cli("doctor", *arguments)
    assert result.status == 2
    assert message in result.err
    assert not list(tmp_path.iterdir())
