"""Shake dice, beans and water, pour into a held bottle, and tap a glass as it fills. Writes WAV files."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import soundfile

from sonictap import Grasp, Listen, Shake, Tap

folder = Path("contents-sounds")
folder.mkdir(exist_ok=True)
env = gym.make("SonicTap-v0")


def save(name: str, audio: np.ndarray) -> None:
    """The loudest finger, turned up to be heard."""
    loudest = audio[audio.std(axis=1).argmax()]
    soundfile.write(folder / f"{name}.wav", 0.9 * loudest / np.abs(loudest).max(), 44_100)
    print(f"{folder / name}.wav: RMS {loudest.std():.4f} of full scale as recorded")


for name, contents, primitive in [
    ("three-dice", "dice:3", Shake("wrist")),
    ("soybeans", "soybean:50g", Shake("rotate-180")),
    ("sloshing", "water:300ml", Shake("horizontal")),
    ("pouring", "water:0ml", Listen(seconds=8, cue="pour:400ml")),
]:
    env.reset(seed=0, options={"contents": contents, "mounted": False})
    env.step(Grasp())
    *_, info = env.step(primitive)
    save(name, info["recording"].audio)

taps = []
for millilitres in (0, 120, 240, 360):
    env.reset(seed=0, options={"object": "wine-glass-000", "contents": f"water:{millilitres}ml"})
    observation, *_ = env.step(Tap(side="left", z=0.15))
    taps.append(observation["audio"])
save("filling-glass", np.hstack(taps))
