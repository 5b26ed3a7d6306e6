"""Shake a few containers in the twin, and ask the shipped model what they hold."""

import gymnasium as gym

from sonictap import Grasp, Shake
from sonictap.perception.contents import ContentsRecognizer

model = ContentsRecognizer.load()
with gym.make("SonicTap-v0") as env:
    for seed, contents in enumerate(["dice:2", "dice:5", "water:200ml", "peanut:50g", "salt:50g"]):
        env.reset(seed=seed, options={"contents": contents, "mounted": False})
        env.step(Grasp())
        steps = [env.step(Shake(motion))[-1] for motion in ("wrist", "horizontal")]
        # An open bottle refuses to be turned over.
        guess = model.guess([info["recording"] for info in steps if not info["refusal"]])
        print(f"{contents:12} sounds like {guess} ({guess.confidence:.0%})")
