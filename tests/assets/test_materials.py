import json
from dataclasses import asdict

import numpy as np
import pytest

from sonictap.assets.materials import MATERIAL_CLASSES, MATERIAL_KINDS, draw_material, material, vary
from sonictap.errors import InputError


@pytest.mark.parametrize(
    ("spelling", "name", "label"),
    [
        ("Metal", "metal", "metal"),
        ("aluminum", "aluminium", "metal"),
        (" Stainless Steel ", "stainless-steel", "metal"),
        ("cast_iron", "cast-iron", "metal"),
        ("PLA", "pla", "plastic"),
        ("ABS", "abs", "plastic"),
        ("ceramics", "ceramic", "ceramic"),
        ("glass", "glass", "glass"),
        ("wooden", "wood", "wood"),
    ],
)
def test_common_spellings(spelling, name, label):
    assert (material(spelling).name, material(spelling).label) == (name, label)


def test_an_unknown_material_lists_the_choices():
    with pytest.raises(InputError, match=r"'cheese'.*plastic.*steel"):
        material("cheese")


def test_sound_travels_at_handbook_speeds():
    for name, speed in {"steel": 5050, "aluminium": 5100, "brass": 3400, "glass": 5300}.items():
        assert np.sqrt(material(name).youngs_modulus / material(name).density) == pytest.approx(speed, rel=0.03)


def test_draws_stay_in_their_class_and_reach_every_kind():
    rng = np.random.default_rng(0)
    drawn = [(label, draw_material(label, rng)) for label in MATERIAL_CLASSES for _ in range(100)]
    assert all(one.label == label and 0 < one.poisson_ratio < 0.5 for label, one in drawn)
    assert {one.name for _, one in drawn} == set(MATERIAL_KINDS)


def test_varying_is_seeded_and_moves_pitch_little():
    steel = material("steel")
    varied = [vary(steel, np.random.default_rng(seed)) for seed in range(100)]
    assert asdict(varied[7]) == asdict(vary(steel, np.random.default_rng(7)))
    pitch = np.sqrt([one.youngs_modulus / one.density * steel.density / steel.youngs_modulus for one in varied])
    assert 0.01 < np.abs(pitch - 1).max() < 0.0201
    assert {one.poisson_ratio for one in varied} == {steel.poisson_ratio}


@pytest.mark.parametrize("prefix", ["ceramic", "glass", "metal", "wood", "plastic_hard"])
def test_damping_spans_the_medians_of_recorded_modes(shared_data, prefix):
    files = (shared_data / "recordings" / "tdw-modal-stats").glob(f"{prefix}_*.json")
    tables = [json.loads(file.read_text()) for file in files]
    hertz, t60 = (np.concatenate([table[key] for table in tables]) for key in ("cf", "rt"))
    rng = np.random.default_rng(0)
    drawn = np.array([draw_material(prefix.split("_")[0], rng).decay_rates(hertz) for _ in range(500)])
    for band in (hertz < 2000, hertz >= 2000):
        ratios = np.median(drawn[:, band] / (np.log(1000) / t60[band]), axis=1)
        assert ratios.min() < 1 < ratios.max()
