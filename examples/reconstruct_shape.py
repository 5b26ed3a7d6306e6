"""Tap a mug until its shape is known well enough, and write the surface to mug.ply."""

import gymnasium as gym

from sonictap.perception.shape import Contacts, ShapeModel
from sonictap.policies import HeuristicPolicy, play

model, observations = ShapeModel.load(), []
with gym.make("SonicTap-v0", audio=False) as env:
    for step, (observation, _) in enumerate(play(env, HeuristicPolicy(), seed=0, options={"object": "mug-003"})):
        observations.append(observation)
        if step % 5 == 0:
            contacts = Contacts.from_observations(observations)
            shape = model.predict(contacts)
            print(f"step {step:2}: {len(contacts):3} contacts, {shape.label}, confidence {shape.confidence:.2f}")
            if shape.confidence > 0.75 and shape.label != "unknown":
                break
print("wrote", model.predict(Contacts.from_observations(observations)).save("mug.ply"))
