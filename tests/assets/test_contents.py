import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonictap.assets.contents import DICE, GRAINS, STUDY_CONTENTS, Dice, Grains, Liquid, parse_contents
from sonictap.errors import InputError


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["dice:3", " Dice : 3 ", "dice:3:d6", "dice:3:12-edges", "die:3:12 edges"], Dice(3)),
        (["dice:2:d20", "dice:2:30edges", "DICE:2:30_Edges"], Dice(2, 30)),
        (["water:200ml", "Water: 200 mL", "water:0.2l", "water:0,2 litres", "water:20cl"], Liquid("water", 2e-4)),
        (["water:199.6g"], Liquid("water", 2e-4)),
        (["water:0", "water:0ml"], Liquid("water", 0)),
        (["mung-bean:50g", "Mung beans: 50 grams", "mung_bean:0.05kg", "mung-bean"], Grains("mung-bean", 0.05)),
        (["grits:50g"], Grains("grits", 0.05)),
        (["white granulated sugar:5e1g"], Grains("sugar", 0.05)),
    ],
)
def test_spellings_of_one_thing_agree(spellings, expected):
    assert {parse_contents(text) for text in spellings} == {expected}


def test_grains_may_be_counted_or_measured_by_volume():
    assert parse_contents("peanut:12").count == 12
    assert parse_contents("salt:30ml").volume == pytest.approx(30e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "unknown contents"),
        ("sand:5g", "unknown contents 'sand'"),
        ("dice", "dice:3"),
        ("dice:2.5", "whole"),
        ("dice:-1", "whole"),
        ("dice:201", "0 to 200"),
        ("dice:3:d12", "unknown shape"),
        ("water:200", "no unit"),
        ("water:1,000ml", "thousands or decimals"),
        ("water:-5ml", "from 0"),
        ("water:1e999l", "from 0"),
        ("water:nan ml", "cannot read the amount"),
        ("water:3 cups", "unknown unit"),
        ("water:1l:2l", "one amount"),
        ("peanut:1.5", "whole number of pieces"),
        ("red-jujube:1g", "less than one piece"),
        ("salt:21kg", "20 kg"),
        (3, "text"),
    ],
)
def test_bad_contents_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_contents(text)


@given(
    st.builds("dice:{}:{}-edges".format, st.integers(0, 200), st.sampled_from(list(DICE)))
    | st.builds("{}:{}g".format, st.sampled_from(list(GRAINS)), st.floats(5, 20_000))
    | st.builds("{}:{}".format, st.sampled_from(list(GRAINS)), st.integers(0, 1000))
    | st.builds("water:{}ml".format, st.floats(1e-3, 20_000))
)
def test_text_round_trips(text):
    contents = parse_contents(text)
    assert parse_contents(str(contents)) == contents


def test_the_study_has_twenty_contents_and_dice_have_their_usual_size():
    assert len({contents.name for contents in STUDY_CONTENTS}) == 20
    assert DICE[12].volume == pytest.approx(0.016**3, rel=0.01)
