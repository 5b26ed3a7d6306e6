"""Statistical stand-ins for the audible modes above the last one that was solved."""

from dataclasses import dataclass

import numpy as np

MOST_TAIL_MODES = 32
_TOP = 2 * np.pi * 16e3  # rad/s
# Fixed draws: a place within its band, a direction and a phase for each stand-in.
_DRAWS = np.random.default_rng(0).random((MOST_TAIL_MODES, 4))


@dataclass(frozen=True)
class Tail:
    omegas: np.ndarray  # (j,) rad/s
    waves: np.ndarray  # (j, 5): wave vector in 1/m, phase, and amplitude at unit mobility
    beyond: float  # s: the compliance of everything higher still, at unit mobility


def statistical_tail(omegas: np.ndarray, strength: float, wave_constant: float, most: int) -> Tail:
    """At most `most` plane bending waves that follow the solved modes at `omegas` (rad/s).

    Each carries the mobility of its whole band. `strength` is the mobility that the highest solved modes
    show, as a share of a flat plate's; a curved wall's share rises to one with the root of frequency.
    `wave_constant` is the wall's ratio of frequency to squared wave number, in m2/s.
    """
    last, middle = omegas[-1], omegas[len(omegas) // 2]
    expected = (_TOP - last) * len(omegas) / 2 / max(last - middle, 0.05 * last)
    count = int(np.clip(expected, 0, min(most, MOST_TAIL_MODES)))
    edges = np.geomspace(last, _TOP, count + 1)
    place, rise, turn, phase = _DRAWS[:count].T
    own = edges[:-1] + np.diff(edges) * (0.15 + 0.7 * place)
    shares = np.minimum(strength * np.sqrt(np.append(own, 4 * edges[-1]) / last), 1)
    z = 2 * rise - 1
    directions = np.stack([np.sqrt(1 - z * z) * wave(2 * np.pi * turn) for wave in (np.cos, np.sin)] + [z])
    amplitudes = np.sqrt(4 / np.pi * shares[:-1] * np.diff(edges))
    waves = np.column_stack([*(directions * np.sqrt(own / wave_constant)), 2 * np.pi * phase, amplitudes])
    return Tail(own, waves, float(2 / np.pi * shares[-1] / edges[-1]))
