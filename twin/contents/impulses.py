"""Sequential impulses for equal rigid bodies. Impulses are for each kg of a body, so they are speeds.

The sweeps work on float32 triples, each of which the processor handles as one number.
"""

from typing import Any

import numpy as np

from ...kernels import helper
from ..lanes import Lanes, load_triple, rolled, store, triple
from .base import TICK_SECONDS
from .polyhedra import WALL
from .vectors import Vector, put, row, vector

_MOST_SWEEPS = 6
_CONVERGED = 1e-3  # m/s
_SLOWEST_BOUNCE = 0.04  # m/s; gravity alone adds 0.014 a tick
_FASTEST_PUSH_OUT = 0.02  # m/s, of bodies that overlap
_ALLOWED_OVERLAP = 2e-4  # m
_WARM_SHARE = 0.95

# Columns of the bodies' `motions`, and of the contacts' `vectors`.
_VELOCITY, _SPIN = 0, 4
_NORMAL, _ARM, _OTHER_ARM, _FRICTION = 0, 4, 8, 12


@helper
def solve(
    velocities: np.ndarray,
    spins: np.ndarray,
    contacts: Any,
    earlier: np.ndarray,
    gyration: float,
    restitution: float,
    friction: float,
) -> None:
    """Stop gaps from closing, and bounce those that close fast. The last body is the wall, which stays still.

    Contacts that lasted from the `earlier` tick start from their impulses then, which is what holds a pile up.
    """
    motions, vectors = np.empty((len(spins), 8), np.float32), np.empty((len(contacts), 16), np.float32)
    for body in range(len(spins)):
        store(motions, body, _VELOCITY, _triple(row(velocities, body)))
        store(motions, body, _SPIN, _triple(row(spins, body)))
    turning, grip = np.float32(1 / gyration), np.float32(friction)
    for index in range(len(contacts)):
        contact = contacts[index]
        normal, arm = _triple(vector(contact.normal)), _triple(vector(contact.arm))
        other_arm, bodies = _triple(vector(contact.other_arm)), 1 if contact.second == WALL else 2
        store(vectors, index, _NORMAL, normal)
        store(vectors, index, _ARM, arm)
        store(vectors, index, _OTHER_ARM, other_arm)
        store(vectors, index, _FRICTION, triple(0, 0, 0))
        lever, other_lever = _cross(arm, normal), _cross(other_arm, normal)
        contact.mass = 1 / (bodies + _sum(lever * lever + other_lever * other_lever) * turning)
        # The least mass that the point shows in any direction, so that friction never overshoots.
        contact.sliding_mass = 1 / (bodies + _sum(arm * arm + other_arm * other_arm) * turning)
        contact.impulse = contact.approach = 0.0
        approach = -_sum(_relative(motions, vectors, contact, index) * normal)
        if approach > _SLOWEST_BOUNCE and contact.gap < approach * TICK_SECONDS:
            contact.approach, contact.target = approach, restitution * approach
        elif contact.gap > 0:
            contact.target = -contact.gap / TICK_SECONDS
        else:
            overlap = max(-contact.gap - _ALLOWED_OVERLAP, 0.0)
            contact.target = min(0.1 * overlap / TICK_SECONDS, _FASTEST_PUSH_OUT)

    match = 0
    for index in range(len(contacts)):
        contact = contacts[index]
        while match < len(earlier) and earlier[match].key < contact.key:
            match += 1
        if match < len(earlier):
            last = earlier[match]
            if last.key == contact.key and last.approach == 0 and last.impulse > 0:
                held, normal = _triple(vector(last.friction)), load_triple(vectors, index, _NORMAL)
                held = (held - normal * _sum(held * normal)) * _WARM_SHARE
                _set_impulse(motions, vectors, contact, index, np.float32(_WARM_SHARE * last.impulse), held, turning)

    order = _interleaved(contacts, len(velocities))
    pressed, count = np.empty(len(order), np.uint64), 0
    for sweep in range(_MOST_SWEEPS):
        # Most contacts stay open, so two sweeps in three visit only those that were pressed.
        visited, visits = pressed if sweep % 3 else order, count if sweep % 3 else len(order)
        largest = np.float32(0)
        for visit in range(visits):
            index = visited[visit]
            contact = contacts[index]
            normal, relative = load_triple(vectors, index, _NORMAL), _relative(motions, vectors, contact, index)
            parting = _sum(relative * normal)
            impulse = max(contact.impulse + (contact.target - parting) * contact.mass, np.float32(0))
            if impulse + contact.impulse > 0:
                held = load_triple(vectors, index, _FRICTION) - (relative - normal * parting) * contact.sliding_mass
                held *= min(grip * impulse / np.sqrt(_sum(held * held) + np.float32(1e-30)), np.float32(1))
                largest = max(largest, _set_impulse(motions, vectors, contact, index, impulse, held, turning))
        if sweep % 3 == 0 and largest < _CONVERGED**2:
            break
        count = 0
        for visit in range(visits if sweep % 3 < 2 else 0):
            pressed[count] = visited[visit]
            count += contacts[visited[visit]].impulse > 0

    for body in range(len(spins)):
        put(velocities, body, vector(load_triple(motions, body, _VELOCITY)))
        put(spins, body, vector(load_triple(motions, body, _SPIN)))
    for index in range(len(contacts)):
        for axis in range(3):
            contacts[index].friction[axis] = vectors[index, _FRICTION + axis]


@helper
def _interleaved(contacts: np.ndarray, bodies: int) -> np.ndarray:
    """An order that keeps each body's own contacts in turn, and so the result, but sets other bodies' between them.

    The processor can then work on several at once, where each would have waited for the one before.
    """
    rounds, order = np.empty(len(contacts), np.uint64), np.empty(len(contacts), np.uint64)
    next_round, starts = np.zeros(bodies, np.uint64), np.zeros(len(contacts) + 1, np.uint64)
    one = np.uint64(1)
    for index in range(len(contacts)):
        first, second = contacts[index].first, contacts[index].second
        second = first if second == WALL else second
        rounds[index] = max(next_round[first], next_round[second])
        next_round[first] = next_round[second] = rounds[index] + one
        starts[rounds[index] + one] += one
    for index in range(len(contacts)):
        starts[index + 1] += starts[index]
    for index in range(len(contacts)):
        order[starts[rounds[index]]] = index
        starts[rounds[index]] += one
    return order


@helper
def _relative(motions: np.ndarray, vectors: np.ndarray, contact: Any, index: int) -> Lanes:
    """The velocity of the first body's point against the second's."""
    first, second = contact.first, len(motions) - 1 if contact.second == WALL else contact.second
    turn = _cross(load_triple(motions, first, _SPIN), load_triple(vectors, index, _ARM))
    other_turn = _cross(load_triple(motions, second, _SPIN), load_triple(vectors, index, _OTHER_ARM))
    return load_triple(motions, first, _VELOCITY) - load_triple(motions, second, _VELOCITY) + turn - other_turn


@helper
def _set_impulse(
    motions: np.ndarray, vectors: np.ndarray, contact: Any, index: int, impulse: Any, friction: Lanes, turning: Any
) -> Any:
    """Kick both bodies by the change, and return its square."""
    kick = friction - load_triple(vectors, index, _FRICTION)
    kick += load_triple(vectors, index, _NORMAL) * (impulse - contact.impulse)
    contact.impulse = impulse
    store(vectors, index, _FRICTION, friction)
    _kick(motions, contact.first, kick, load_triple(vectors, index, _ARM) * turning)
    if contact.second != WALL:
        _kick(motions, contact.second, kick * -1, load_triple(vectors, index, _OTHER_ARM) * turning)
    return _sum(kick * kick)


@helper
def _kick(motions: np.ndarray, body: int, kick: Lanes, lever: Lanes) -> None:
    store(motions, body, _VELOCITY, load_triple(motions, body, _VELOCITY) + kick)
    store(motions, body, _SPIN, load_triple(motions, body, _SPIN) + _cross(lever, kick))


@helper
def _triple(value: Vector) -> Lanes:
    return triple(value[0], value[1], value[2])


@helper
def _cross(a: Lanes, b: Lanes) -> Lanes:
    return rolled(a * rolled(b) - rolled(a) * b)


@helper
def _sum(a: Lanes) -> Any:
    return a[0] + a[1] + a[2]
