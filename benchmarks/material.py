"""The mel image against librosa's, the speed of the material and identity models, and their scores on the twin.

Times are processor time on one thread. The scores beside the paper's models need their training: about 40 minutes.
"""

import argparse
from typing import Any

import gymnasium as gym
import librosa
import numpy as np
from measuring import milliseconds
from threadpoolctl import threadpool_limits

from sonictap.perception.identity import IdentityModel
from sonictap.perception.material import MaterialModel
from sonictap.perception.mel import mel_image
from sonictap.policies import make_policy, play
from sonictap.workflows.tasks import identity, material


def librosa_image(window: np.ndarray) -> np.ndarray:
    power = librosa.feature.melspectrogram(y=window, sr=44_100, n_fft=2048, hop_length=313, n_mels=64, fmax=8192)
    decibels = librosa.power_to_db(power, ref=np.max)
    return (decibels - decibels.mean()) / decibels.std()


def speeds() -> dict[str, float]:
    env = gym.make("SonicTap-v0", object="bottle-000")
    steps = [step for step, _ in play(env, make_policy("heuristic"), seed=0)]
    step, contacts = max(steps, key=lambda step: step["contact"].sum()), sum(step["contact"].sum() for step in steps)
    materials, identities, window = MaterialModel.load(), IdentityModel.load(), step["audio"][0]
    ours, peer = milliseconds(lambda: mel_image(window), 200), milliseconds(lambda: librosa_image(window), 200)
    return {
        "mel image, ms": ours,
        "mel image by librosa, ms": peer,
        "times faster": peer / ours,
        "largest difference": float(np.abs(mel_image(window) - librosa_image(window)).max()),
        "material, a step of four contacts, ms": milliseconds(lambda: materials.predict(step), 100),
        f"material, {contacts} contacts, ms": milliseconds(lambda: materials.predict(steps), 5),
        f"identity among {len(identities.names)}, {contacts} contacts, ms": milliseconds(
            lambda: identities.predict(steps), 5
        ),
    }


def show(title: str, figures: dict[str, Any]) -> None:
    print(f"\n{title}")
    for name, value in figures.items():
        if isinstance(value, float):
            print(f"  {name:<52}{value:>10.4f}")
    for name, part in figures.items():
        if isinstance(part, dict):
            show(f"{title}: {name}", part)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the speeds")
    quick = parser.parse_args().quick
    with threadpool_limits(1):
        show("Speed", speeds())
    if not quick:
        show("Material, 150 new twin objects", material.evaluate(objects=150, baseline=True, progress=True))
        show("Material, the paper's three splits of 82", material.evaluate(objects=82, splits=3, progress=True))
        show("Identity of those 82", identity.evaluate(objects=82, baseline=True, splits=3, progress=True))


if __name__ == "__main__":
    main()
