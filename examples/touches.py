"""Three simulated people stroke, tickle, tap and slap a shell with microphones stuck on it. Writes WAV files."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import soundfile

from sonictap import Listen
from sonictap.twin.touches import GESTURES

folder = Path("touch-sounds")
folder.mkdir(exist_ok=True)
env = gym.make("SonicTap-v0", pickup="object")

for person in range(3):
    env.reset(seed=0, options={"object": "touch-shell", "conditions": {"person": person}})
    for gesture in GESTURES:
        *_, info = env.step(Listen(seconds=3, cue=gesture))
        sound, path = info["recording"].audio[0], folder / f"person-{person}-{gesture}.wav"
        soundfile.write(path, 0.9 * sound / np.abs(sound).max(), 44_100)
        print(f"{path}: peak {np.abs(sound).max():.3f} of full scale as recorded")
