"""A digital twin of a four-finger robot hand with contact microphones. Importing it registers the env."""

import gymnasium

from .errors import SonicTapError

__all__ = ["SonicTapError"]

gymnasium.register(id="SonicTap-v0", entry_point="sonictap.envs.env:SonicTapEnv")
