"""An object's free modes as a table, a picture and a sound."""

import importlib
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba.core import event

from ..assets.loading import ObjectSource, load_object
from ..assets.objects import ObjectModel
from ..errors import InputError
from ..recordings.importers.audio import write_wav
from ..rig.streams import SAMPLE_RATE
from ..twin.modes import ModalBasis, solve
from ..twin.modes.solution import RIGID
from ..twin.ringing import ring

_STRIKE_SECONDS = 1e-4  # contact time of a small, hard beater
_SOUND_SECONDS = (0.5, 5.0)


@dataclass(frozen=True, eq=False)
class FoundModes:
    model: ObjectModel
    basis: ModalBasis
    frequencies_hz: np.ndarray  # (count,) of the free object, without its rigid motions
    decay_seconds: np.ndarray  # (count,) for the amplitude to fall by 60 dB
    mass: float  # kg
    solve_seconds: float  # preparing the mesh included; imports and compilation not


def find_modes(source: ObjectSource, *, count: int = 64, fineness: float = 1.0, cache: bool = True) -> FoundModes:
    """Load an object and solve for its lowest `count` modes."""
    importlib.import_module("..assets.meshes.building", __package__)
    with event.install_timer("numba:compiler_lock", (compiling := []).append):
        started = time.perf_counter()
        model = load_object(source)
        basis = solve(model, count=count, fineness=fineness, cache=cache)
        seconds = time.perf_counter() - started
    with np.errstate(divide="ignore"):
        decay_seconds = np.log(1000) / basis.decay_rates[:count]
    mass = basis.realise().mass
    return FoundModes(model, basis, basis.frequencies_hz[:count], decay_seconds, mass, seconds - sum(compiling))


def struck_sound(found: FoundModes) -> np.ndarray:
    """(samples,) at 44.1 kHz, peaking at 0.8: the surface's velocity where a hard beater strikes the object.

    The blow lands on the side, nine tenths of the way up, which excites most modes.
    """
    modes = found.basis.realise()
    points, normals = modes.table.points.T, modes.table.normals
    arm = np.ptp(points, axis=0).max() * np.array([-0.8, -0.6, 0])
    place = np.argmin(np.linalg.norm(points - arm - (0, 0, 0.9 * points[:, 2].max()), axis=1), keepdims=True)
    shapes = modes.shapes_along(points[place], normals[place])[0, RIGID:]
    frequencies, rates = modes.frequencies_hz[RIGID:], modes.decay_rates[RIGID:]
    if not len(frequencies):
        raise InputError(
            f"{found.model.name} makes no sound to write: its lowest mode, at {found.frequencies_hz[0]:,.0f} Hz, "
            "is above hearing"
        )
    amplitudes = shapes**2 / (1 + (frequencies * _STRIKE_SECONDS) ** 2)
    samples = int(SAMPLE_RATE * np.clip(found.decay_seconds[0], *_SOUND_SECONDS))
    sound = ring(frequencies, rates, amplitudes / amplitudes.max(), samples)
    fade = np.minimum(np.arange(samples)[::-1] / (0.05 * SAMPLE_RATE), 1)
    return 0.8 * fade * sound / np.abs(sound).max()


def write_sound(found: FoundModes, path: str | Path) -> None:
    """Write `struck_sound` as a 16-bit WAV file."""
    write_wav(Path(path), struck_sound(found), SAMPLE_RATE)
