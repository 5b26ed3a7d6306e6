"""A trained network that chooses among the safe moves. It runs on NumPy alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..assets.robot import Robot, RobotSource, load_robot
from ..envs.moves import MOVES, VIEW, Explorer
from ..errors import InputError
from ..perception.model_files import ModelFile, load_model, save_model, shipped_model
from ..rig.primitives import SAFE_CLEARANCE
from .base import Script, ScriptedPolicy

KIND = "safe-moves"


@dataclass(eq=False)
class LearnedPolicy(ScriptedPolicy):
    """Makes the move that scores highest. Layer N is `N.weight` (out, in) and `N.bias` (out,); tanh joins them.

    `clearance` must keep the palm off the object; raise it for one that is more than 14 cm across.
    """

    arrays: Mapping[str, np.ndarray] = field(repr=False)
    robot: Robot = field(default_factory=load_robot, repr=False)
    clearance: float = SAFE_CLEARANCE
    card: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | Path | None = None, robot: RobotSource = None) -> "LearnedPolicy":
        """A file from `sonictap train policy`, or the shipped policy."""
        file = load_model(path or shipped_model("policy"), "policy", kinds=[KIND])
        policy = cls(file.arrays, load_robot(robot), card=file.card)
        try:
            scores = policy.scores(np.ones(VIEW, np.float32))
        except (KeyError, ValueError) as error:
            raise InputError(f"{path}: the policy's layers do not fit together: {error}") from None
        if scores.shape != (len(MOVES),) or not np.isfinite(scores).all():
            raise InputError(f"{path}: the policy does not give a finite score to each of the {len(MOVES)} moves")
        return policy

    @classmethod
    def from_learner(cls, learner: Any, robot: RobotSource = None) -> "LearnedPolicy":
        """From Stable-Baselines3's PPO or SAC, trained on `SafeTaps` with an "MlpPolicy" of tanh units."""
        policy = learner.policy
        if hasattr(policy, "actor"):
            *hidden, last = *policy.actor.latent_pi, policy.actor.mu
        else:
            *hidden, last = *policy.mlp_extractor.policy_net, policy.action_net
        if {type(unit).__name__ for unit in hidden[1::2]} - {"Tanh"} or learner.observation_space.shape != (VIEW,):
            raise InputError("only a learner of SafeTaps with activation_fn=torch.nn.Tanh can become a policy")
        arrays = {
            f"{number}.{name}": tensor.cpu().numpy().copy()
            for number, layer in enumerate((*hidden[::2], last))
            for name, tensor in layer.state_dict().items()
        }
        return cls(arrays, load_robot(robot))

    def save(self, path: str | Path) -> Path:
        return save_model(path, ModelFile("policy", KIND, self.arrays, list(MOVES), card=self.card))

    def scores(self, view: np.ndarray) -> np.ndarray:
        """(moves,) for an explorer's view."""
        for number in range(len(self.arrays) // 2):
            view = self.arrays[f"{number}.weight"] @ (np.tanh(view) if number else view) + self.arrays[f"{number}.bias"]
        return view

    def script(self) -> Script:
        explorer = Explorer(self.robot, self.clearance)
        while True:
            explorer.see((yield explorer.make(int(self.scores(explorer.view()).argmax()))))
