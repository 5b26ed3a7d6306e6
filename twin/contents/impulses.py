"""Sequential impulses for equal rigid bodies. Impulses are for each kg of a body, so they are speeds."""

from typing import Any

import numpy as np

from .base import TICK_SECONDS
from .polyhedra import WALL
from .vectors import Vector, across, cross, dot, inlined, kernel, norm, plus, put, row, times, vector

_MOST_SWEEPS = 6
_CONVERGED = 1e-3  # m/s
_SLOWEST_BOUNCE = 0.04  # m/s; gravity alone adds 0.014 a tick
_FASTEST_PUSH_OUT = 0.02  # m/s, of bodies that overlap
_ALLOWED_OVERLAP = 2e-4  # m
_WARM_SHARE = 0.95


@kernel
def solve(
    velocities: np.ndarray,
    spins: np.ndarray,
    contacts: np.ndarray,
    earlier: np.ndarray,
    gyration: float,
    restitution: float,
    friction: float,
) -> None:
    """Stop gaps from closing, and bounce those that close fast. The last body is the wall, which stays still.

    Contacts that lasted from the `earlier` tick start from their impulses then, which is what holds a pile up.
    """
    for contact in contacts:
        normal, arm, other_arm = vector(contact.normal), vector(contact.arm), vector(contact.other_arm)
        bodies = 1 if contact.second == WALL else 2
        levers = norm(cross(arm, normal)) ** 2 + norm(cross(other_arm, normal)) ** 2
        contact.mass = 1 / (bodies + levers / gyration)
        # The least mass that the point shows in any direction, so that friction never overshoots.
        contact.sliding_mass = 1 / (bodies + (dot(arm, arm) + dot(other_arm, other_arm)) / gyration)
        contact.impulse = contact.friction[0] = contact.friction[1] = contact.friction[2] = contact.approach = 0.0
        approach = -dot(relative_velocity(velocities, spins, contact), normal)
        if approach > _SLOWEST_BOUNCE and contact.gap < approach * TICK_SECONDS:
            contact.approach, contact.target = approach, restitution * approach
        elif contact.gap > 0:
            contact.target = -contact.gap / TICK_SECONDS
        else:
            overlap = max(-contact.gap - _ALLOWED_OVERLAP, 0.0)
            contact.target = min(0.1 * overlap / TICK_SECONDS, _FASTEST_PUSH_OUT)

    match = 0
    for contact in contacts:
        while match < len(earlier) and earlier[match].key < contact.key:
            match += 1
        if match < len(earlier):
            last = earlier[match]
            if last.key == contact.key and last.approach == 0 and last.impulse > 0:
                held = times(across(vector(last.friction), vector(contact.normal)), _WARM_SHARE)
                _set_impulse(velocities, spins, contact, _WARM_SHARE * last.impulse, held, gyration)

    for sweep in range(_MOST_SWEEPS):
        largest = 0.0
        for contact in contacts:
            if sweep % 3 and contact.impulse == 0:  # most of these stay open
                continue
            normal, relative = vector(contact.normal), relative_velocity(velocities, spins, contact)
            impulse = max(contact.impulse + (contact.target - dot(relative, normal)) * contact.mass, 0.0)
            if impulse > 0 or contact.impulse > 0:
                held = plus(vector(contact.friction), across(relative, normal), -contact.sliding_mass)
                if dot(held, held) > (friction * impulse) ** 2:
                    held = times(held, friction * impulse / norm(held))
                largest = max(largest, _set_impulse(velocities, spins, contact, impulse, held, gyration))
        if sweep % 3 == 0 and largest < _CONVERGED**2:
            break


@inlined
def relative_velocity(velocities: np.ndarray, spins: np.ndarray, contact: Any) -> Vector:
    """Of the first body's point against the second's."""
    first = plus(row(velocities, contact.first), cross(row(spins, contact.first), vector(contact.arm)), 1.0)
    second = plus(row(velocities, contact.second), cross(row(spins, contact.second), vector(contact.other_arm)), 1.0)
    return plus(first, second, -1.0)


@inlined
def _set_impulse(
    velocities: np.ndarray, spins: np.ndarray, contact: Any, impulse: float, friction: Vector, gyration: float
) -> float:
    """Kick both bodies by the change, and return its square."""
    kick = plus(plus(friction, vector(contact.friction), -1.0), vector(contact.normal), impulse - contact.impulse)
    contact.impulse = impulse
    contact.friction[0], contact.friction[1], contact.friction[2] = friction
    first, second = contact.first, contact.second
    back = 0.0 if second == WALL else -1.0
    put(velocities, first, plus(row(velocities, first), kick, 1.0))
    put(spins, first, plus(row(spins, first), cross(vector(contact.arm), kick), 1 / gyration))
    put(velocities, second, plus(row(velocities, second), kick, back))
    put(spins, second, plus(row(spins, second), cross(vector(contact.other_arm), kick), back / gyration))
    return dot(kick, kick)
