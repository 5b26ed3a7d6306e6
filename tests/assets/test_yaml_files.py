import pytest

from sonictap.assets.library import read_library
from sonictap.assets.yaml_files import read_yaml
from sonictap.errors import InputError


def read(folder, content):
    (folder / "a.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_yaml(folder / "a.yaml")


def test_only_plain_numbers_and_flags_are_converted(tmp_path):
    found = read(tmp_path, "[12, -0.5, 1.5e+3, 0x10, true, null, 0125, '7', 1:30, no, 2024-05-01]")
    assert found == [12, -0.5, 1500, 16, True, None, "0125", "7", "1:30", "no", "2024-05-01"]


def test_names_and_values_reach_a_library_as_typed(tmp_path):
    read(tmp_path, "a: &a {mesh: a.stl, name: 007, category: no, mass: 010, sealed: no}\n7: {<<: *a, name: b}")
    first, second = read_library(tmp_path / "a.yaml").values()
    assert (first.name, first.category, first.mass, first.sealed) == ("007", "no", 10, False)
    assert (second.name, second.mass) == ("b", 10)


@pytest.mark.parametrize(
    "content",
    ["size:\u00a05\r\n".encode("utf-8-sig"), "size: 5".encode("utf-16"), "size: 5  # Größe".encode("cp1252")],
)
def test_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == {"size": 5}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a:\n\tb: 1", "line 2: .*indent with spaces"),
        ('mesh: "C:\\Users\\mug.obj"', "backslash"),
        ("a: 1\nname: théière".encode("cp1252"), "line 2: .*not UTF-8"),
        pytest.param("[" * 1000, "not valid YAML", id="deep"),
        pytest.param("#" * 1_000_001, "over the limit of 1 MB", id="large"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)
