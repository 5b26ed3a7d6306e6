import importlib.util
import os
import signal
import subprocess
import sys
import time

import pytest
import trimesh

from sonictap.errors import InputError
from sonictap.policies import ScriptedPolicy, ShakeProtocol
from sonictap.recordings import Clips, DatasetWriter, open_dataset
from sonictap.rig.primitives import Tap
from sonictap.workflows.collect import collect
from sonictap.workflows.collect_plan import catalogue_sample, choose_subjects, plan_jobs

OBJECTS = ["cube-000", "cylinder-000"]
SMALL = {"repeats": 6, "max_steps": 3, "seed": 5}
COMMAND = [",".join(OBJECTS), "--repeats", "6", "--max-steps", "3", "--seed", "5"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return collect(tmp_path_factory.mktemp("unbroken"), OBJECTS, workers=0, **SMALL).dataset


def test_each_episode_has_its_own_seed_and_sound(unbroken):
    assert [episode.info.object for episode in unbroken] == [name for name in OBJECTS for _ in range(6)]
    assert len({episode.info.seed for episode in unbroken}) == 12
    assert len({episode.signal(0).samples.tobytes() for episode in unbroken}) == 12
    assert unbroken.verify() == []


@posix
def test_kill_then_ctrl_c_then_two_workers_reach_the_unbroken_digest(unbroken, tmp_path, run_cli):
    def interrupt(number, signal_number):
        command = [sys.executable, "-m", "sonictap.cli.main", "collect", *COMMAND, "--out", tmp_path, "--workers", "1"]
        process = subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        while len(list(tmp_path.glob("episodes/*"))) < number and process.poll() is None:
            time.sleep(0.002)
        # Ctrl-C reaches the whole group. A kill leaves the worker, and the pipe closes only once that has quit.
        (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
        errors = process.communicate(timeout=60)[1]
        dataset = open_dataset(tmp_path)
        assert number <= len(dataset) < 12
        assert dataset.verify() == []
        return process.returncode, errors, len(dataset)

    status, _, kept = interrupt(1, signal.SIGKILL)
    assert status == -9
    status, errors, kept = interrupt(kept + 1, signal.SIGINT)
    assert status == 130
    assert "Traceback" not in errors
    result = run_cli("collect", *COMMAND, "--out", tmp_path, "--workers", 2, "--json").json
    assert (result["episodes"], result["added"], result["digest"]) == (12, 12 - kept, unbroken.digest)
    assert run_cli("collect", *COMMAND, "--out", tmp_path, "--json").json["added"] == 0


@posix
def test_a_full_disk_is_named_and_the_run_resumes(unbroken, tmp_path, monkeypatch):
    import resource

    limits, commit = resource.getrlimit(resource.RLIMIT_FSIZE), DatasetWriter.commit

    def commit_and_fill_the_disk(*arguments):
        commit(*arguments)
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, limits[1]))

    monkeypatch.setattr(DatasetWriter, "commit", commit_and_fill_the_disk)
    try:
        with pytest.raises(InputError, match="same command to resume"):
            collect(tmp_path, OBJECTS, workers=0, **SMALL)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        monkeypatch.undo()
    resumed = collect(tmp_path, OBJECTS, workers=0, **SMALL)
    assert (resumed.added, resumed.dataset.digest) == (11, unbroken.digest)


@posix
def test_ray_survives_a_killed_worker_with_the_same_digest(tmp_path, monkeypatch):
    if importlib.util.find_spec("ray") is None:
        pytest.skip("Ray is not installed")
    mark, tester = tmp_path / "killed", os.getpid()

    class DiesOnce(ScriptedPolicy):
        def script(self):
            yield Tap()
            if os.getpid() != tester and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            yield Tap("back")

    monkeypatch.setenv("HOME", str(tmp_path))  # Ray keeps files of its own there
    here = collect(tmp_path / "here", OBJECTS, policy=DiesOnce(), workers=0)
    there = collect(tmp_path / "there", OBJECTS, policy=DiesOnce(), workers=1, ray="local")
    assert mark.exists()
    assert (there.failures, there.dataset.digest, there.dataset.verify()) == ({}, here.dataset.digest, [])


@pytest.mark.parametrize(
    "change", [{"seed": 6}, {"audio": False}, {"policy": "slide"}, {"robot": {"stage": {"height": 0.16}}}]
)
def test_other_settings_never_mix(unbroken, change):
    folder = unbroken[0].folder.parents[1]
    with pytest.raises(InputError, match=f"other settings .{next(iter(change))}"):
        collect(folder, OBJECTS, workers=0, **SMALL | change)
    assert open_dataset(folder).digest == unbroken.digest


def test_a_bad_mesh_is_reported_and_can_be_mended_but_a_collected_one_cannot_change(tmp_path):
    def run():
        source = {"object": tmp_path / "meshes", "material": "wood", "units": "m"}
        return collect(tmp_path / "set", source, workers=0, audio=False, max_steps=2)

    def save(name, side):
        trimesh.creation.box([side, side, 0.1]).export(tmp_path / "meshes" / name / "model.stl")

    for name in ("good", "bad"):
        (tmp_path / "meshes" / name).mkdir(parents=True)
    save("good", 0.05)
    (tmp_path / "meshes/bad/model.stl").write_text("not a mesh")
    first = run()
    assert (first.dataset.objects, list(first.failures)) == (["good/model.stl"], ["bad/model.stl"])
    save("bad", 0.06)
    mended = run()
    assert (len(mended.dataset.objects), mended.added, mended.failures) == (2, 1, {})
    save("good", 0.07)
    with pytest.raises(InputError, match=r"good/model\.stl has changed"):
        run()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objects": "mugg-003"}, "closest are mug-003"),
        ({"policy": "shak"}, "unknown policy"),
        ({"objects": 5000}, "catalogue has 1050"),
        ({"backend": "hardware", "workers": 2}, "one thing at a time"),
        ({"contents": "dice:lots"}, "dice"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_folder_free(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        collect(tmp_path, **{"workers": 0} | options)
    assert collect(tmp_path, 1, workers=0, audio=False, max_steps=1).added == 1


def test_a_shake_keeps_its_whole_sound_and_its_contents(tmp_path):
    dataset = collect(tmp_path, policy=ShakeProtocol(["horizontal"]), contents=["dice:1"], workers=0).dataset
    clips = Clips(dataset, ["primitive", "contents"], name="recording")
    assert clips.values["primitive"].tolist() == ["grasp", "shake", "release"]
    assert clips[1]["contents"].startswith("dice:1")
    assert clips[1]["recording"].shape[1] > 44100


def test_a_sample_spans_the_categories_and_seeds_follow_names():
    assert len({name.rpartition("-")[0] for name in catalogue_sample(15)}) == 15

    def seeds(names):
        return [job.seed for job in plan_jobs(choose_subjects(names, twin=True, filled=False), [], 1, 0)]

    assert seeds(OBJECTS) == seeds(OBJECTS[::-1])[::-1]
    assert len(set(seeds([OBJECTS[0]] * 2))) == 2
