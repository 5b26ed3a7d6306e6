"""The Gymnasium env, its rewards and wrappers."""
