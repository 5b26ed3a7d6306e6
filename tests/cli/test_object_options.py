import click
import pytest

from sonictap.assets.loading import load_object
from sonictap.cli.object_options import object_options
from sonictap.errors import InputError


@click.command()
@object_options()
@click.option("--seed", default=0)
def command(source, seed):
    return source


def source_of(*arguments):
    return command.main(list(arguments), standalone_mode=False)


def test_a_name_alone_is_the_source():
    assert source_of("mug-003", "--seed", "1") == "mug-003"
    assert source_of() is None


def test_options_describe_the_object():
    source = source_of("can-000", "--youngs-modulus", "70GPa", "--poisson-ratio", "0", "--wall-thickness", "0.3mm")
    part = load_object(source).parts[0]
    assert (part.material.youngs_modulus, part.material.poisson_ratio) == (70e9, 0)
    assert part.wall_thickness == pytest.approx(3e-4)


def test_an_option_without_an_object_is_not_ignored():
    with pytest.raises(InputError, match="--wall-thickness describes an object"):
        source_of("--wall-thickness", "1mm")
