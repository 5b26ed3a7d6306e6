"""The layers that turn a strike's features into a short code. They run on NumPy arrays and torch tensors alike."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ..errors import InputError
from ..rig.streams import SAMPLE_RATE
from ..rig.strikes import STRIKE_INDEX, WINDOW
from .model_files import ModelFile
from .strike_features import FEATURE_VERSION

Weights = Mapping[str, Any]
Dropout = Callable[[Any], Any]

CODE = 128
PREPROCESSING = {"sample_rate": SAMPLE_RATE, "window": WINDOW, "strike_at": STRIKE_INDEX, "features": FEATURE_VERSION}
_WIDTHS = (320, 192, CODE)
_FURTHEST = 6.0  # deviations


def keep_all(values: Any) -> Any:
    """The `Dropout` of prediction."""
    return values


def dense(weights: Weights, name: str, values: Any) -> Any:
    return values @ weights[f"{name}_matrix"] + weights[f"{name}_bias"]


def layer(weights: Weights, name: str, values: Any) -> Any:
    """A dense layer and a rectifier."""
    return dense(weights, name, values).clip(min=0)


def standardised(weights: Weights, features: Any) -> Any:
    return ((features - weights["feature_mean"]) / weights["feature_deviation"]).clip(-_FURTHEST, _FURTHEST)


def encode(weights: Weights, inputs: Any, dropout: Dropout = keep_all) -> Any:
    """Codes (..., 128) of `standardised` features (..., k)."""
    for number in range(len(_WIDTHS)):
        inputs = layer(weights, f"encoder{number}", dropout(inputs) if number else inputs)
    return inputs


def new_layers(shapes: Mapping[str, tuple[int, int]], random: np.random.Generator) -> dict[str, np.ndarray]:
    """First weights of dense layers, each named with its numbers of inputs and outputs."""
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}_matrix"] = random.normal(0, shape[0] ** -0.5, shape).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(shape[1], np.float32)
    return weights


def new_encoder(features: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
    """First weights of an encoder, scaled to a sample of `features` (n, k)."""
    shapes = {f"encoder{number}": shape for number, shape in enumerate(pairwise((features.shape[1], *_WIDTHS)))}
    sample = features.astype(np.float32)
    return new_layers(shapes, random) | {"feature_mean": sample.mean(0), "feature_deviation": sample.std(0) + 0.02}


def rescaled(weights: Weights, features: np.ndarray) -> dict[str, np.ndarray]:
    """The same encoder, made to expect a sample of other `features` (n, k)."""
    sample, old, matrix = features.astype(np.float32), weights["feature_deviation"], weights["encoder0_matrix"]
    mean, deviation = sample.mean(0), np.maximum(sample.std(0), old)
    return dict(weights) | {
        "feature_mean": mean,
        "feature_deviation": deviation,
        "encoder0_matrix": matrix * (deviation / old)[:, None],
        "encoder0_bias": weights["encoder0_bias"] + standardised(weights, mean) @ matrix,
    }


def encoder_of(weights: Weights) -> dict[str, np.ndarray]:
    return {name: array for name, array in weights.items() if name.startswith(("encoder", "feature_"))}


def stored_weights(weights: Weights) -> dict[str, np.ndarray]:
    """Matrices at half precision, for a file."""
    return {name: array.astype(np.float16 if array.ndim > 1 else np.float32) for name, array in weights.items()}


def loaded_weights(arrays: Weights) -> dict[str, np.ndarray]:
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def check_preprocessing(file: ModelFile) -> None:
    if file.preprocessing != PREPROCESSING:
        raise InputError(f"the model needs its sound prepared as {file.preprocessing}; upgrade sonictap")
