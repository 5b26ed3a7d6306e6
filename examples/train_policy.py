"""Learn to tap with plain Stable-Baselines3, and watch the reward rise. Needs the `policy` extra."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO

import sonictap  # noqa: F401  (registers the env)

env = gym.make("SonicTap-v0", audio=False, primitives=["tap"], max_steps=20)
model = PPO("MultiInputPolicy", env, n_steps=512, gamma=0.5, learning_rate=1e-3, seed=0, stats_window_size=50)
for _ in range(8):
    model.learn(1024, reset_num_timesteps=False)
    reward = np.mean([episode["r"] for episode in model.ep_info_buffer])
    print(f"{model.num_timesteps:5} steps: {reward:5.2f} an episode")
