"""The contacts of one exploration, measured once, from live observations, stored episodes or plain recordings."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike

from ..assets.robot import Robot, RobotSource, load_robot
from ..errors import InputError
from ..rig.readings import SILENCE_DB
from ..rig.streams import SAMPLE_RATE
from ..rig.strikes import WINDOW, find_strikes, locate_strike, strike_window
from .mel import mel_image
from .strike_features import strike_features

LOWEST_RATE = 8000  # Hz
PLACE_FEATURES = 6
_FURTHEST = 0.5  # m from the top of the base, beyond which points must be in a frame of their own
_STEP_VALUES = ("audio", "contact", "contact_points", "contact_directions", "holding", "primitive", "material")


@dataclass(frozen=True, eq=False)
class Taps:
    """One row for each contact, in order of step and finger. A recording with no points has NaN for them."""

    features: np.ndarray  # (n, k) float16, of the strike's sound
    eventful: np.ndarray  # (n,) False for silence and steady noise
    points: np.ndarray  # (n, 3) m, as given
    places: np.ndarray  # (n, 3) m, the same from the centre of the top of the base
    directions: np.ndarray  # (n, 3) that the pads faced, or zeros
    steps: np.ndarray  # (n,) position among the observations
    fingers: np.ndarray  # (n,)
    materials: np.ndarray  # (n,) labels, where the steps have them; else ""
    mels: np.ndarray  # (n, 64, 64) float16 when asked for, else (n, 0, 0)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Taps":
        return Taps(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @staticmethod
    def join(parts: Sequence["Taps"]) -> "Taps":
        parts = parts or [Taps.from_observations([])]
        return Taps(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Taps)))

    @staticmethod
    def from_observations(
        observations: "Observations",
        robot: RobotSource = None,
        *,
        mels: bool = False,
        rate: float = SAMPLE_RATE,
        most: int | None = None,
    ) -> "Taps":
        """From observations, stored steps or a stored episode. Misses, grasps, shakes and slides are passed over.

        `robot` says where the base stands, if not as by default. `rate` is that of audio which states none.
        Beyond `most` contacts, an even sample is taken.
        """
        if isinstance(observations, Taps):
            return observations[evenly(len(observations), most)] if most else observations
        episode: Any = observations
        shared = ""
        if hasattr(episode, "signal_names"):
            shared, stored = episode.info.labels.get("material", ""), episode.arrays("robot")
            robot = robot or (json.loads(str(stored["robot"])) if stored else None)
            observations = episode.steps(*(name for name in _STEP_VALUES if name in episode.names))
        steps: Any = [observations] if isinstance(observations, Mapping) else observations
        rows, soundless = [], False
        for number, step in enumerate(steps):
            if not isinstance(step, Mapping):
                raise InputError(f"expected observations, which are dictionaries, not a {type(step).__name__}")
            if _is_tap(step) and "audio" in step:
                rows += _contacts(step, number, shared, rate)
            else:
                soundless |= _is_tap(step)
        if soundless and not rows:
            raise InputError("the observations have no audio; make the env, or collect, with audio=True")
        rows = [rows[at] for at in evenly(len(rows), most or len(rows))]
        windows, points, directions, numbers, fingers, materials = zip(*rows, strict=True) if rows else [()] * 6
        windows = np.array(windows, np.float32).reshape(-1, WINDOW)
        points, directions = (np.array(values, np.float32).reshape(-1, 3) for values in (points, directions))
        features, eventful = strike_features(windows)
        return Taps(
            features.astype(np.float16),
            eventful,
            points,
            _on_stage(points, load_robot(robot)).astype(np.float32),
            directions,
            np.array(numbers, int),
            np.array(fingers, int),
            np.array(materials, str),
            (mel_image(windows) if mels else np.zeros((len(rows), 0, 0))).astype(np.float16),
        )

    @staticmethod
    def from_recording(samples: ArrayLike, rate: float, *, mels: bool = False) -> "Taps":
        """Every strike in a recording, (n,) or (channels, n), at any rate and level. Each channel is a fingertip."""
        return Taps.from_observations([{"audio": samples}], mels=mels, rate=rate)


Observations = Taps | Mapping[str, Any] | Iterable[Mapping[str, Any]]


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` of the numbers below `count`, evenly spread."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def draw_contacts(taps: Taps, size: int, random: np.random.Generator) -> np.ndarray:
    """(size,) rows of `taps` at random, with repeats only if it has fewer."""
    return np.resize(random.permutation(len(taps)), size)


def place_features(places: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(..., 6) numbers near 1 for where contacts lie, whichever way the object is turned; zeros where unknown."""
    x, y, z = np.moveaxis(places - 0.01 * directions, -1, 0)  # the fingertip's centre is known better than its pad
    radius = np.hypot(x, y)
    east, north, up = np.moveaxis(directions, -1, 0)
    inward, across = (east * x + north * y) / (radius + 1e-3), np.abs(east * y - north * x) / (radius + 1e-3)
    features = np.stack(
        ((z - 0.08) / 0.04, (radius - 0.04) / 0.015, 2 * up, 2 * inward, 3 * across, np.ones_like(z)), -1
    )
    return np.where(np.isfinite(z + radius)[..., None], features, 0).astype(np.float32)


def _is_tap(step: Mapping[str, Any]) -> bool:
    sustained = np.max(step.get("summary", SILENCE_DB)) > SILENCE_DB or np.any(step.get("holding", False))
    return step.get("primitive", "tap") in ("tap", "probe") and not sustained and bool(np.any(step.get("contact", 1)))


def _contacts(step: Mapping[str, Any], number: int, shared: str, rate: float) -> list[tuple[Any, ...]]:
    """The window, point, direction, step, finger and material of each strike. With no flags, strikes are sought."""
    audio = step["audio"]
    samples = at_working_rate(getattr(audio, "samples", audio), getattr(audio, "rate", rate))
    count = len(samples)
    flags = step.get("contact", np.ones(count))
    if np.shape(flags) != (count,):
        raise InputError(f"step {number} has {count} channels of audio, but contact flags of shape {np.shape(flags)}")
    points = step.get("contact_points", np.full((count, 3), np.nan))
    directions = step.get("contact_directions", np.zeros((count, 3)))
    materials = np.broadcast_to(step.get("material", shared), count)
    return [
        (window, points[finger], directions[finger], number, finger, materials[finger])
        for finger in np.flatnonzero(flags)
        for window in _strike_windows(samples[finger], several="contact" not in step)
    ]


def at_working_rate(samples: ArrayLike, rate: float) -> np.ndarray:
    channels = np.atleast_2d(np.asarray(samples, np.float32))
    if channels.ndim != 2 or not 0 < len(channels) <= channels.shape[1]:
        raise InputError(f"audio must have the shape (samples,) or (channels, samples), not {np.shape(samples)}")
    if not np.isfinite(channels).all():
        raise InputError("the audio holds samples that are not finite")
    if not LOWEST_RATE <= rate < np.inf:
        raise InputError(f"strikes need a sample rate of at least {LOWEST_RATE} Hz, not {rate:g}")
    return channels if rate == SAMPLE_RATE else soxr.resample(channels.T, rate, SAMPLE_RATE).T


def _strike_windows(samples: np.ndarray, *, several: bool) -> np.ndarray:
    """(k, 20000) around the main strike of one channel or, with `several`, around each."""
    if abs(len(samples) - WINDOW) <= 6:  # a window already, but for rounding at another rate
        return (samples if len(samples) == WINDOW else np.pad(samples, (0, 6), mode="edge")[:WINDOW])[None]
    centred = samples - samples.mean()
    peaks = find_strikes(centred, SAMPLE_RATE) if several else ()
    return np.array([strike_window(centred, peak) for peak in (peaks if len(peaks) else [_main_strike(centred)])])


def _main_strike(samples: np.ndarray) -> int:
    return locate_strike(samples, 0, len(samples))[0]


def _on_stage(points: np.ndarray, robot: Robot) -> np.ndarray:
    """Points from a rig with another frame are taken to surround their own axis, and to reach down to the base."""
    places = points - (*robot.stage.centre, robot.stage.height)
    known = points[np.isfinite(points).all(axis=1)]
    if len(known) and np.nanmedian(np.linalg.norm(places, axis=1)) > _FURTHEST:
        low, high = known.min(axis=0), known.max(axis=0)
        return points - (*(low + high)[:2] / 2, low[2])
    return places
