"""Have a simulated person touch a shell, and find and name each touch as its sound streams in."""

import gymnasium as gym

from sonictap import Listen
from sonictap.perception.touch import TouchClassifier, TouchDetector

model, detector = TouchClassifier.load(), TouchDetector(44_100, channels=4)
with gym.make("SonicTap-v0", object="touch-shell", pickup="object") as env:
    env.reset(seed=0)
    for gesture in ("stroke", "tickle", "tap", "slap"):
        *_, info = env.step(Listen(4.5, cue=gesture))
        for touch in detector.push(info["recording"].audio):
            label, confidence = model.name([touch])
            print(f"{touch.start:5.2f} to {touch.end:5.2f} s: {label} ({confidence:.2f}); it was a {gesture}")
