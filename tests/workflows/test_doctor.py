import pytest

from sonictap.errors import InputError
from sonictap.hardware_plugin.emulated.rig import EmulatedRig
from sonictap.hardware_plugin.rig_file import load_rig
from sonictap.workflows.doctor import calibrate, check_rig, set_up


@pytest.mark.realtime
def test_the_doctor_measures_a_shared_resistor_and_then_names_the_parts_that_fail(tmp_path):
    path = tmp_path / "rig.yaml"
    with EmulatedRig("bottle-002", arm=False, robot={"servos": {"shared_resistor": True, "resistor": 0.08}}) as rig:
        rig.file.model_copy(update={"robot": {}}).save(path)
        calibrate(path, ["voltage"], lambda instruction: rig.carry_hand(to_object="Hold" in instruction))
        servos = load_rig(path).describe_robot().servos
        assert servos.shared_resistor
        assert 0.02 <= servos.contact_drop < 0.08  # the default, which suits separate resistors
        assert load_rig(f"{path}.bak").robot == {}

        rig.inject("unplugged-port")
        rig.inject("unplugged-cards")
        assert {check.part: check.ok for check in check_rig(path)} == {
            "servos": False,
            "microphones": False,
            "arm": True,
        }


def test_setting_up_never_overwrites_a_rig_file(tmp_path):
    (tmp_path / "rig.yaml").write_text("calibrated")
    with pytest.raises(InputError, match="exists"):
        set_up(tmp_path / "rig.yaml", print, port=str(tmp_path / "port"))
    assert (tmp_path / "rig.yaml").read_text() == "calibrated"
