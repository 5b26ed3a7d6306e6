"""Finds the warped templates that best explain the contacts: all of them roughly, then the best ones closely."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...assets.circles import enclosing_circle
from ...rig.kinematics import finger_table
from . import warps as w
from .clouds import even_subset
from .contacts import Contacts
from .templates import ROUND, Templates

_MOST_FITTED = 320  # contacts; of more, an even subset is fitted
_YAW_STEP = np.pi / 6
_BARE_RADIUS = 0.006  # m, of the ball that stands in for a fingertip whose direction is unknown
# Touches are oblique, so a pad's centre lies off the surface, and the highest one grazes the rim from above. In m:
_PAD_GAP, _PAD_RISE = 0.0045, 0.006
_FENCE_STEP, _FENCE_REACH, _FENCE_POSTS, _POST_RADIUS = 0.012, 0.0115, 8, 0.01


@dataclass(frozen=True)
class Settings:
    """How far contacts and templates are believed. The defaults were chosen on the validation objects."""

    noise: float = 0.0007  # m between a fingertip and the fitted surface
    bare_noise: float = 0.002  # the same when the fingertip's direction is unknown
    dent: float = 0.0005  # m by which a finger sinks into the usual object before it stops
    rough_noise: float = 0.003  # m, while all templates are tried
    independent_contacts: float = 40.0  # neighbouring contacts share their errors, so many count as this many
    shift: float = 0.003  # m; this and the next four are the usual sizes of a warp's numbers
    width: float = 0.15
    squash: float = 0.04
    height: float = 0.15
    profile: float = 0.03
    humility: float = 0.15  # the worse the best fit is, the more the others count
    blended: int = 10  # fits that make the cloud


class Fits(NamedTuple):
    """Explanations of the contacts, the likeliest first."""

    chosen: np.ndarray  # (h,) indices of templates
    warps: np.ndarray  # (h, WARP_SIZE) from the contacts' origin
    weights: np.ndarray  # (h,) adding up to 1
    misfit: float  # of the first
    oddness: float  # of the first one's warp


def search(templates: Templates, contacts: Contacts, settings: Settings) -> Fits:
    origin = contacts.origin
    order = even_subset(contacts.points, _MOST_FITTED)
    touching, points = _touching(contacts, order, origin), contacts.points[order] - origin
    free = contacts.free - (*origin, 0) if contacts.on_stage and len(contacts.free) else _fence(points, contacts)
    # The even subset starts with the spheres that are near the axis, as those bound the shape.
    free = free[even_subset(free[:, :3], len(free), 1 / (0.03 + np.hypot(*free[:, :2].T)))]
    touching[..., 3] -= settings.dent
    free[:, 3] -= settings.dent
    chosen, warps, rarity = _starts(templates, points, free)
    spreads = _spreads(settings, on_stage=contacts.on_stage)
    noise = settings.noise if contacts.directions.any() else settings.bare_noise
    stages = (
        # How many contacts, spheres of each finger and free spheres; the noise, the rounds, and the survivors.
        (24, 1, 32, settings.rough_noise, 2, 240),
        (64, 3, 128, (settings.rough_noise * noise) ** 0.5, 3, 40),
        (_MOST_FITTED, touching.shape[1], len(free), noise, 5, settings.blended),
    )
    costs = totals = np.zeros((0, 2))
    for count, parts, free_count, stage_noise, rounds, survivors in stages:
        some = np.ascontiguousarray(touching[:count, :parts])
        trust = len(points) / (1 + len(points) / settings.independent_contacts) / len(some) if len(some) else 1.0
        costs = w.fit_warps(
            templates.fields,
            templates.sizes,
            chosen,
            warps,
            some,
            free[:free_count],
            spreads,
            stage_noise,
            trust,
            rounds,
        )
        totals = costs.sum(axis=1)
        totals = totals / (1 + settings.humility * totals.min()) + rarity
        best = np.argsort(totals, kind="stable")[:survivors]
        chosen, warps, rarity, costs, totals = (array[best] for array in (chosen, warps, rarity, costs, totals))
    weights = np.exp(totals[0] - totals)
    return Fits(chosen, warps, weights / weights.sum(), *costs[0].tolist())


def _touching(contacts: Contacts, order: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """(n, k, 4) the spheres of each touching finger. Without its direction, a pad is taken to face the axis."""
    radii = finger_table(contacts.robot.hand)[1:, 2]
    points, directions = contacts.points[order] - origin, contacts.directions[order]
    known = directions.any(axis=1, keepdims=True)
    outwards = points * (1, 1, 0) / np.maximum(np.hypot(*points[:, :2].T), 1e-9)[:, None]
    spheres = np.empty((len(order), len(radii), 4))
    spheres[:, 0, :3] = points + np.where(known, -radii[0] * directions, _BARE_RADIUS * outwards)
    spheres[:, 0, 3:] = np.where(known, radii[0], _BARE_RADIUS + (0 if contacts.on_surface else _PAD_GAP))
    spheres[:, 1:, :3], spheres[:, 1:, 3] = contacts.links[order] - origin, radii[1:]
    return np.where(np.isnan(spheres).any(axis=2, keepdims=True), 0.0, spheres)


def _fence(points: np.ndarray, contacts: Contacts) -> np.ndarray:
    """Free spheres (m, 4) over and around bare contacts: the fingers would have met anything higher or wider."""
    if not len(points):
        return np.zeros((0, 4))
    gap, rise = (0.0, 0.0) if contacts.on_surface else (_PAD_GAP, _PAD_RISE)
    top, across = points[:, 2].max() - rise + _POST_RADIUS, np.linspace(-0.048, 0.048, 7)
    centres = [(x, y, top) for x in across for y in across]
    reaches = np.hypot(*points[:, :2].T)
    for number, height in enumerate(np.arange(_FENCE_STEP, top, _FENCE_STEP)):
        if (near := np.abs(points[:, 2] - height) < _FENCE_STEP).sum() >= 3:
            reach = reaches[near].max() - gap + _FENCE_REACH
            bearings = (np.arange(_FENCE_POSTS) + 0.62 * number) * 2 * np.pi / _FENCE_POSTS
            centres += [(reach * np.cos(bearing), reach * np.sin(bearing), height) for bearing in bearings]
    return np.column_stack([centres, np.full(len(centres), _POST_RADIUS)])


def _starts(templates: Templates, points: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every template at every distinct turn, roughly sized, with the negative logarithm of its prior."""
    round_ = templates.symmetries == ROUND  # two turns let a squash find any direction
    periods = 2 * np.pi / np.where(round_, 4, templates.symmetries)
    turns = np.where(round_, 2, np.round(periods / _YAW_STEP)).astype(int)
    chosen = np.repeat(np.arange(len(turns)), turns)
    warps = np.zeros((len(chosen), w.WARP_SIZE))
    warps[:, w.YAW] = (np.arange(len(chosen)) - (np.cumsum(turns) - turns)[chosen]) * (periods / turns)[chosen]
    if len(points):
        centre = enclosing_circle(points[:, :2])[0]
        # An object that was touched on one side only seems off centre, so a small offset is not believed.
        warps[:, :2] = centre = centre * np.clip(np.hypot(*centre) / 0.015 - 1, 0, 1)
        reach, top = np.hypot(*(points[:, :2] - centre).T).max(), max(points[:, 2].max(), 0.005)
        above = free[(np.hypot(*(free[:, :2] - centre).T) < 0.02) & (free[:, 2] > top)]
        ceiling = max((above[:, 2] - above[:, 3]).min(initial=np.inf), top)
        _, _, heights, reaches = templates.sizes[chosen].T
        warps[:, w.WIDTH] = np.log(np.maximum(reach / reaches, 0.5))
        warps[:, w.HEIGHT] = np.log(np.clip(heights, top, ceiling) / heights)
    return chosen, warps, -np.log(templates.counts / turns)[chosen]


def _spreads(settings: Settings, *, on_stage: bool) -> np.ndarray:
    shift, lift = (settings.shift, 1e-4) if on_stage else (3 * settings.shift, settings.shift)
    profile = settings.profile / np.sqrt(np.arange(1, w.WARP_SIZE - w.PROFILE + 1))
    return np.array([shift, shift, lift, 1e3, settings.width, settings.squash, settings.height, *profile])
