"""Map the materials of a bottle, enrol it, and then know it again in another placement."""

import gymnasium as gym

from sonictap.perception.identity import IdentityModel
from sonictap.perception.material import MaterialModel
from sonictap.perception.taps import Taps
from sonictap.policies import make_policy, play

env = gym.make("SonicTap-v0", object="bottle-010")


def explore(seed: int) -> Taps:
    return Taps.from_observations(observation for observation, _ in play(env, make_policy("heuristic"), seed=seed))


first, second = explore(0), explore(1)

materials = MaterialModel.load().predict(first)
for name, share in materials.shares.items():
    heights = 100 * first.places[materials.labels == name, 2]
    print(f"{name}: {share:.0%} of the contacts, from {heights.min():.0f} to {heights.max():.0f} cm up")

identities = IdentityModel.load()
print("before enrolling:", identities.predict(second).label)
identities.enrol("my bottle", first)
answer = identities.predict(second)
print(f"after enrolling: {answer.label} ({answer.confidence:.0%})")
