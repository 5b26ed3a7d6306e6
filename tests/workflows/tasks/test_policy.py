import sys

import numpy as np
import pytest
import trimesh

from sonictap import InputError
from sonictap.envs.moves import VIEW
from sonictap.policies import LearnedPolicy
from sonictap.workflows.tasks import _policy_curves as curves
from sonictap.workflows.tasks import _policy_training as training
from sonictap.workflows.tasks.policy import train

OWN = """
class Constant:
    def reset(self):
        self.paid = False

    def __call__(self, observation, seconds):
        reward, self.paid = 7.0 * (not self.paid), True
        return reward
"""


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(training, "_ROLLOUT", 32)
    monkeypatch.setattr(training, "_ROLLOUTS_A_ROUND", 1)


@pytest.mark.parametrize(("algorithm", "first"), [("ppo", 64), ("sac", 128)])
def test_a_resumed_run_gives_the_bytes_of_an_unbroken_one(tmp_path, algorithm, first):
    whole, parts, options = tmp_path / "whole.safetensors", tmp_path / "parts.safetensors", {"envs": 2}
    train(out=whole, algorithm=algorithm, steps=first + 64, **options)
    train(out=parts, algorithm=algorithm, steps=first, **options)
    halfway = LearnedPolicy.load(parts).arrays["0.weight"]
    with pytest.raises(InputError, match="seed 0"):
        train(out=parts, algorithm=algorithm, resume=True, seed=1, **options)
    train(out=parts, algorithm=algorithm, steps=first + 64, resume=True, **options)
    assert parts.read_bytes() == whole.read_bytes()
    assert (LearnedPolicy.load(parts).arrays["0.weight"] != halfway).any()


def test_an_interrupted_run_is_not_overwritten(tmp_path, monkeypatch):
    def save_and_stop(*arguments, save=training.save_model):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "save_model", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "policy.safetensors", envs=1)
    with pytest.raises(InputError, match="--resume"):
        train(out=tmp_path / "policy.safetensors", envs=1)


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_the_exported_network_chooses_as_the_learner_does(algorithm):
    recipe = training.Recipe(algorithm, "surface", False, 1, 0)
    envs = training.DummyVecEnv([lambda: training._make_env(recipe, None)])
    learner = training._learner(recipe, envs)
    envs.close()
    views = np.random.default_rng(0).normal(size=(50, VIEW)).astype(np.float32)
    actions, policy = learner.predict(views, deterministic=True)[0], LearnedPolicy.from_learner(learner)
    assert [policy.scores(view).argmax() for view in views] == [*(actions if algorithm == "ppo" else actions.argmax(1))]


def test_the_command_trains_on_a_users_reward_and_names_bad_options(tmp_path, monkeypatch, run_cli):
    (tmp_path / "own_rewards.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for options, cause in [("--reward=fun", "outline"), ("--resume", "no checkpoint"), ("--envs=0", "envs")]:
        result = run_cli("train", "policy", options)
        assert result.status == 2 and cause in result.err
    result = run_cli("train", "policy", "--reward=own_rewards:Constant", "--steps=64", "--envs=1", "--json")
    assert result.json["returns"] == [7, 7]


def test_ratios_are_costs_at_the_first_limit_that_matches_the_reference():
    def made(chamfer, steps):
        values = {"chamfer": chamfer, "steps": steps, "seconds": np.square(steps), "collisions": [0, 0, 1]}
        return {key: np.tile(row, (3, 2, 1)) for key, row in values.items()}

    reference = made([9, 6, 4], [10, 20, 80])
    quick = curves.summary(made([5, 4, 3], [10, 20, 30]), reference)
    assert (quick["steps_ratio"], quick["seconds_ratio"], quick["collisions"]) == (1 / 4, 1 / 16, 6)
    assert curves.summary(made([9, 5, 4.1], [10, 20, 30]), reference)["steps_ratio"] is None


def test_evaluation_compares_policies_on_the_meshes_that_fit(tmp_path, monkeypatch, run_cli):
    monkeypatch.setattr(curves, "LIMITS", (6, 200))
    for name, radius in (("post", 0.03), ("drum", 0.09)):
        trimesh.creation.cylinder(radius, 0.1).export(tmp_path / f"{name}.stl")
    page = tmp_path / "page.html"
    options = f"--meshes={tmp_path}", "--seeds=1", "--identity-objects=1", "--policy=learned", f"--report={page}"
    scores = run_cli("evaluate", "policy", *options, "--json").json
    heuristic, learned = scores["policies"]
    assert scores["objects"] == 1 and "too large" in scores["left_out"][0]["reason"] and "steps_ratio" in scores
    assert learned["seconds"] < heuristic["seconds"] and learned["chamfer"] < 0.006
    assert learned["curves"]["coverage"][0] < learned["coverage"] and learned["collisions"] == 0
    assert heuristic["identity_accuracy"] == 1
    assert "data:image" in page.read_text()
