"""Contents as the fingertips hear them, through the env."""

import gymnasium as gym
import numpy as np
import pytest

from sonictap import Grasp, Listen, Shake, Tap


@pytest.fixture(scope="module")
def env():
    return gym.make("SonicTap-v0", object="water-bottle")


def held(env, contents, primitive):
    env.reset(seed=0, options={"contents": contents, "mounted": False})
    env.step(Grasp())
    return env.step(primitive)[4]


def test_sloshing_is_heard_once_the_wave_has_grown(env):
    empty, full = (held(env, text, Shake("horizontal"))["recording"].audio for text in ("water:0ml", "water:300ml"))
    assert full.std() > 2 * empty.std()
    assert np.abs(full[:, :2000]).max() < 2 * np.abs(empty).max()


def test_a_pour_is_heard_and_stays_in_the_bottle(env):
    quiet, pour = (held(env, "water:50ml", Listen(2, cue)) for cue in (None, "pour:100ml"))
    assert pour["recording"].audio.std() > 2 * quiet["recording"].audio.std()
    assert pour["truth"]["contents"] == "water:150ml"


def test_a_full_bottle_sounds_unlike_an_empty_one_when_tapped(env):
    spectra = []
    for contents in ("water:0ml", "water:450ml"):
        env.reset(seed=0, options={"contents": contents})
        spectra.append(np.abs(np.fft.rfft(env.step(Tap(z=0.08))[0]["audio"])))
    assert np.linalg.norm(spectra[1] - spectra[0]) > 0.3 * np.linalg.norm(spectra[0])
