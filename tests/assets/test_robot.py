import pytest

from sonictap import InputError
from sonictap.assets.robot import load_robot


def test_a_file_changes_only_the_keys_it_names(tmp_path):
    path = tmp_path / "my robot é.yaml"
    path.write_text("\ufeffstage:\r\n  height: 2e-1\r\n", encoding="utf-8")
    robot = load_robot(path)
    assert robot.stage.height == 0.2
    assert robot.stage.centre == load_robot().stage.centre


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"stage": {"hieght": 0.2}}, "stage.hieght"),
        ({"motion": {"speed_fraction": 2}}, "motion.speed_fraction"),
        ({"arm": {"lower": [0, 0]}}, "arm.lower"),
        ({"hand": {"mass": float("nan")}}, "hand.mass"),
        ("missing.yaml", "missing.yaml"),
    ],
)
def test_bad_descriptions_name_the_key(changes, named):
    with pytest.raises(InputError, match=named):
        load_robot(changes)
