import gymnasium as gym
import numpy as np
import pytest

from sonictap import Tap
from sonictap.envs.mel import MelObservation
from sonictap.errors import InputError
from sonictap.perception.mel import mel_image


@pytest.mark.parametrize("keep_audio", [False, True])
def test_observations_hold_the_mel_images_of_the_audio(keep_audio):
    plain = gym.make("SonicTap-v0", object="mug-003")
    wrapped = MelObservation(gym.make("SonicTap-v0", object="mug-003"), keep_audio=keep_audio)
    plain.reset(seed=0)
    assert wrapped.reset(seed=0)[0] in wrapped.observation_space
    observation = wrapped.step(Tap())[0]
    assert observation in wrapped.observation_space
    assert ("audio" in observation) == keep_audio
    np.testing.assert_array_equal(observation["mel"], mel_image(plain.step(Tap())[0]["audio"]))


def test_needs_audio():
    with pytest.raises(InputError, match="audio=True"):
        MelObservation(gym.make("SonicTap-v0", audio=False))
