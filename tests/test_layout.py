"""The floors of the architecture, light imports, and the built wheel."""

import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MOST_LINES = 320
ROOT_MODULES = ("errors", "kernels", "threads")
SHARED = {"assets", "rig"}
MAY_IMPORT = {
    "assets": set(),
    "rig": {"assets"},
    "twin": SHARED,
    "hardware_plugin": SHARED,
    "recordings": SHARED,
    "perception": SHARED | {"recordings"},
    "envs": SHARED | {"twin", "hardware_plugin", "recordings", "perception"},
}
for upper, lower in (("policies", "envs"), ("workflows", "policies"), ("cli", "workflows")):
    MAY_IMPORT[upper] = MAY_IMPORT[lower] | {lower}


def package_files():
    files = (path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*"))
    return [path.relative_to(ROOT) for path in files if path.is_file() and "__pycache__" not in path.parts]


def folders_imported(path):
    for node in ast.walk(ast.parse((ROOT / path).read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level == len(path.parts):
            yield from [node.module.split(".")[0]] if node.module else (alias.name for alias in node.names)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            assert "sonictap" not in ast.unparse(node), f"{path} must import relatively"


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_each_folder_imports_only_from_the_floors_below(folder):
    sources = [path for path in package_files() if path.parts[0] == folder and path.suffix == ".py"]
    assert sources
    for path in sources:
        allowed = MAY_IMPORT[folder] | {folder, *ROOT_MODULES} | ({"twin"} if "emulated" in path.parts else set())
        assert set(folders_imported(path)) <= allowed, path


def test_kernels_are_compiled_only_through_our_decorators():
    sources = [path for path in package_files() if path.suffix == ".py"]
    assert [path for path in sources if re.search(rb"\bn?jit\b", (ROOT / path).read_bytes())] == []


def test_no_source_file_outgrows_one_job():
    sources = [path for path in package_files() if path.suffix == ".py"]
    assert [path for path in sources if (ROOT / path).read_bytes().count(b"\n") > MOST_LINES] == []


EVERY_HELP = """
import click
from sonictap.cli.main import sonictap
def visit(command):
    context = click.Context(command)
    assert command.help and all(option.help for option in command.params if isinstance(option, click.Option)), command
    command.get_help(context)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        visit(command.get_command(context, name))
visit(sonictap)
"""


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import sonictap", "torch pybullet sounddevice numba scipy"),
        ("import sonictap.recordings, sonictap.perception.material, sonictap.perception.shape", "torch pybullet"),
        pytest.param(EVERY_HELP, "torch pybullet sounddevice numba scipy matplotlib pyarrow", id="every help"),
    ],
)
def test_imports_are_light_and_silent(statement, unwanted):
    check = f"{statement}\nimport sys; print(*(set({unwanted.split()}) & set(sys.modules)), end='')"
    result = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True)
    assert result.stdout + result.stderr == ""


def test_the_wheel_is_whole_and_runs_beside_a_users_own_packages(tmp_path):
    source, site, project = tmp_path / "source", tmp_path / "site", tmp_path / "project"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "runs"))
    build = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "-w",
        tmp_path,
        source,
    ]
    subprocess.run(build, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(site)
    expected = [*package_files(), Path("__init__.py"), *(Path(f"{name}.py") for name in ROOT_MODULES), Path("py.typed")]
    assert names == {f"sonictap/{path.as_posix()}" for path in expected}
    for own in ("envs", "assets"):
        (project / own).mkdir(parents=True)
        (project / own / "__init__.py").write_text("raise SystemExit('imported the wrong package')")
    script = (
        "import gymnasium, sonictap; env = gymnasium.make('SonicTap-v0', audio=False, object='mug-003'); "
        "env.reset(seed=0); print(sonictap.__file__, env.step(sonictap.Tap())[0]['contact'].any())"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=project, env=environment, text=True)
    assert printed.split() == [str(site / "sonictap" / "__init__.py"), "True"]
