"""An object's stiffness and damping: the factors on its materials that give its mesh the modes that were heard."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.signal import find_peaks
from scipy.stats import norm

from ...assets.library import parse_spec
from ...assets.loading import resolve_spec
from ...assets.materials import Material
from ...assets.objects import ObjectModel
from ...twin.conditions import scaled_materials
from ...twin.modes import ModalBasis, Mount, solve
from .rings import Mode

CALIBRATED = "-calibrated"  # ends the name in an object file
_STRONGEST = 12  # modes that are matched
_PITCHES = np.linspace(-0.8, 0.8, 1601)  # logarithms of the factor on every frequency
_PITCH_DOUBT = 0.25
_CLOSE, _NEAR = 0.007, 0.03  # by which an exact mesh, and a scan, may miss a frequency
_LEAST_LEAD = 1.5  # of the best pitch over any other, as the logarithm of their odds
_RIVALS = 5
_LARGEST_DAMPING_ERROR = 0.2
_CONSTANTS = ("youngs_modulus", "loss_factor", "damping_alpha", "damping_beta")

# For an object that fingers held: the modes that the twin's hand hears under the same grip, at these scales.
Hearing = Callable[[dict[str, float]], Sequence[Mode]]


@dataclass(frozen=True)
class MaterialFit:
    """Factors on all the materials of `model`. `damping_scale` is None if the fingers' own damping hid it."""

    model: ObjectModel
    stiffness_scale: float
    damping_scale: float | None
    damping_error: float  # standard error, as a share
    matched: int  # modes
    frequency_misfit: float  # median over them, as a share

    @property
    def scales(self) -> dict[str, float]:
        """As conditions of the twin."""
        return {"stiffness_scale": self.stiffness_scale, "damping_scale": self.damping_scale or 1.0}

    @property
    def materials(self) -> tuple[Material, ...]:
        return scaled(self.model, **self.scales)

    def free_modes(self, count: int = 8) -> tuple[np.ndarray, np.ndarray]:
        """The lowest frequencies in Hz and decay rates in 1/s of the fitted object, with nothing touching it."""
        hertz, rates = _lines(solve(self.model), self.materials, None)
        return hertz[:count], rates[:count]

    def save(self, source: Any, path: Path) -> None:
        """Write an object file: `source`, from which `model` was loaded, with the fitted constants."""
        given = {"object": os.fspath(source)} if isinstance(source, str | os.PathLike) else source
        spec = resolve_spec(parse_spec(given))
        entry = spec.model_dump(mode="json", exclude_defaults=True)
        entry["name"] = f"{self.model.name.removesuffix(CALIBRATED)}{CALIBRATED}"
        if spec.mesh:
            entry["mesh"] = Path(os.path.relpath(spec.mesh.resolve(), path.resolve().parent)).as_posix()
        constants = {
            part.name: {name: float(f"{getattr(material, name):.5g}") for name in _CONSTANTS}
            for part, material in zip(self.model.parts, self.materials, strict=True)
        }
        if spec.parts or len(set(self.materials)) > 1:
            entry["parts"] = {name: entry.get("parts", {}).get(name, {}) | own for name, own in constants.items()}
        else:
            entry |= next(iter(constants.values()))
        path.write_text(yaml.safe_dump({"version": 1} | entry, sort_keys=False, allow_unicode=True), encoding="utf-8")


def scaled(
    model: ObjectModel, stiffness_scale: float = 1, damping_scale: float = 1, density_scale: float = 1
) -> tuple[Material, ...]:
    scales = {"stiffness_scale": stiffness_scale, "density_scale": density_scale, "damping_scale": damping_scale}
    conditions = {name: np.full(len(model.parts), scale) for name, scale in scales.items()}
    return scaled_materials([part.material for part in model.parts], conditions)


def match_stiffness(
    model: ObjectModel, heard: Sequence[Mode], mount: Mount | None = None, hear: Hearing | None = None
) -> float | None:
    """The factor on stiffness that lines the mesh's modes up with those `heard`; None unless one clearly does."""
    if len(heard) < 2:
        return None
    own = _lines(solve(model), scaled(model), mount)[0]
    odds = _odds(heard, own, _PITCHES, open_ended=True) - 0.5 * (_PITCHES / _PITCH_DOUBT) ** 2
    peaks = find_peaks(odds, distance=round(1.5 * _NEAR / (_PITCHES[1] - _PITCHES[0])))[0]
    ranked = sorted(zip(odds[peaks], _PITCHES[peaks], strict=True), reverse=True)
    if hear and ranked and not _is_clear(ranked, 2 * _LEAST_LEAD):
        # A grip hears only a few of the modes, and the twin can tell which.
        shifts, tried = np.linspace(-2 * _CLOSE, 2 * _CLOSE, 29), []
        for _, pitch in ranked[:_RIVALS]:
            made = np.array([mode.frequency_hz for mode in hear({"stiffness_scale": float(np.exp(2 * pitch))})])
            near = _odds(heard, made, shifts, open_ended=False) - 0.5 * (pitch / _PITCH_DOUBT) ** 2
            tried.append((near.max(), pitch + shifts[near.argmax()]))
        ranked = sorted(tried, reverse=True)
    return float(np.exp(2 * ranked[0][1])) if ranked and _is_clear(ranked, _LEAST_LEAD) else None


def _is_clear(ranked: list[tuple[float, float]], lead: float) -> bool:
    return ranked[0][0] > lead + max([0, *(odds for odds, _ in ranked[1:])])


def _odds(heard: Sequence[Mode], hertz: np.ndarray, pitches: np.ndarray, *, open_ended: bool) -> np.ndarray:
    """For each of `pitches`, the logarithm of the odds that the modes are those at `hertz` and not chance.

    With `open_ended`, a mode above the last counts neither way.
    """
    if not len(hertz):
        return np.full(len(pitches), -np.inf)
    lines = np.log(hertz)[np.diff(np.log(hertz), prepend=0) > _CLOSE]
    gaps = np.log([mode.frequency_hz for mode in _strongest(heard)])[:, None] - pitches[:, None, None] - lines
    nearest = np.abs(gaps).min(axis=2)
    # Where modes are dense, a match may well be chance.
    density = norm.pdf(gaps, scale=0.15).sum(axis=2) + 1
    likelihood = 0.4 * (norm.pdf(nearest, scale=_CLOSE) + norm.pdf(nearest, scale=_NEAR))
    return np.log(0.2 + 0.8 * open_ended * (gaps[..., -1] > _NEAR) + likelihood / density).sum(axis=1)


def fit_material(
    model: ObjectModel,
    heard: Sequence[Mode],
    stiffness: float,
    mount: Mount | None = None,
    hear: Hearing | None = None,
) -> MaterialFit | None:
    """Refine `stiffness`, from `match_stiffness`, and find the damping. `hear` allows for what a grip adds."""
    basis, damping, fit = solve(model), 1.0, None
    measured = np.array([(mode.frequency_hz, mode.decay_rate, mode.decay_error) for mode in _strongest(heard)])
    for _ in range(3):
        own_hz, own_rates = _lines(basis, scaled(model, stiffness, damping), mount)
        slopes = (_lines(basis, scaled(model, stiffness, 2 * damping), mount)[1] - own_rates) / damping
        made = np.column_stack([own_hz, own_rates, 0 * own_hz])
        if hear:
            again = hear({"stiffness_scale": stiffness, "damping_scale": damping})
            made = np.array([(mode.frequency_hz, mode.decay_rate, mode.decay_error) for mode in again])
        if not (len(made) and len(own_hz)):
            break
        gaps = np.log(measured[:, :1] / made[:, 0])
        partners = np.abs(gaps).argmin(axis=1)
        gaps = gaps[np.arange(len(gaps)), partners]
        close = np.abs(gaps) < (2 * _CLOSE if hear else 2 * _NEAR)
        if not close.any():
            break
        (hertz, rates, errors), (_, made_rates, made_errors) = measured[close].T, made[partners[close]].T
        slope = slopes[np.abs(np.log(hertz[:, None] / own_hz)).argmin(axis=1)].clip(min=1e-9)
        added = np.abs(made_rates - damping * slope)  # by fingers, mount and covers
        scale = damping * slope
        doubts = np.sqrt((errors * rates) ** 2 + (made_errors * made_rates) ** 2 + (0.15 * added) ** 2) / scale
        change, error = _robust_mean((rates - made_rates) / scale, np.hypot(doubts, 0.05 if hear else 0.2))
        pitch = float(np.median(gaps[close]))
        stiffness, damping = stiffness * np.exp(2 * pitch), float(np.clip(damping * max(1 + change, 0.25), 1e-2, 1e2))
        sure = error < _LARGEST_DAMPING_ERROR and abs(change) < 0.5
        misfit = float(np.median(np.abs(gaps[close] - pitch)))
        fit = MaterialFit(model, float(stiffness), damping if sure else None, error, int(close.sum()), misfit)
    return fit


def _robust_mean(values: np.ndarray, doubts: np.ndarray) -> tuple[float, float]:
    """Huber's mean, and its standard error, which grows if the values scatter more than their `doubts` say."""
    mean, weights = float(np.median(values)), doubts**-2.0
    for _ in range(20):
        weights = doubts**-2.0 / np.maximum(np.abs(values - mean) / doubts, 1)
        mean = float(np.average(values, weights=weights))
    return mean, float(weights.sum() ** -0.5)


def _strongest(modes: Sequence[Mode]) -> list[Mode]:
    return sorted(modes, key=lambda mode: -mode.level_db)[:_STRONGEST]


def _lines(basis: ModalBasis, materials: Sequence[Material], mount: Mount | None) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies and decay rates of the solved modes in which the object bends."""
    modes = basis.realise(materials, mount)
    solved = ~modes.is_tail
    return modes.frequencies_hz[solved][6:], modes.decay_rates[solved][6:]
