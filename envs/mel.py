"""A wrapper that puts the paper's mel images in the observation."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from ..errors import InputError
from ..perception.mel import MEL_SIZE, mel_image
from ..rig.streams import FINGERS
from .observations import Observation


class MelObservation(gymnasium.ObservationWrapper, gymnasium.utils.RecordConstructorArgs):
    """Adds `mel`, (4 fingers, 64 bands, 64 frames) float32, standardised, and drops `audio` unless `keep_audio`."""

    def __init__(self, env: gymnasium.Env, *, keep_audio: bool = False) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, keep_audio=keep_audio)
        gymnasium.ObservationWrapper.__init__(self, env)
        if not isinstance(env.observation_space, Dict) or "audio" not in env.observation_space.spaces:
            raise InputError("mel images need `audio` in the observation; make the env with audio=True")
        self._kept = [name for name in env.observation_space if keep_audio or name != "audio"]
        # No one of n standardised values lies further than the root of n from zero.
        images = Box(-MEL_SIZE, MEL_SIZE, (FINGERS, MEL_SIZE, MEL_SIZE), np.float32)
        self.observation_space = Dict({name: env.observation_space[name] for name in self._kept} | {"mel": images})

    def observation(self, observation: Observation) -> Observation:
        return {name: observation[name] for name in self._kept} | {"mel": mel_image(observation["audio"])}
