"""Numba kernels that bend templates to touch the fingers and to stay out of the space that they swept."""

import numpy as np

from ...kernels import fast_kernel, helper
from .templates import FIELD_STEP, GRID, MARGIN

# A warp's numbers: its shift in metres, its turn, the logarithms of its width, its squash along x against y
# and its height, and then Chebyshev terms by which its width varies with height.
X, Y, Z, YAW, WIDTH, SQUASH, HEIGHT, PROFILE = range(8)
WARP_SIZE = 12

_LAST_X, _LAST_Y, _LAST_Z = (nodes - 1 for nodes in GRID)
_TAIL = 3.0  # degrees of freedom of the Student's t laws of residuals and warps
_LONGEST_STEP = np.array([0.015, 0.015, 0.01, 0.35, 0.35, 0.25, 0.25, *[0.15] * (WARP_SIZE - PROFILE)])
_STRIDE_X, _STRIDE_Y = GRID[1] * GRID[2], GRID[2]
_NARROWEST = 0.55


@helper
def _chebyshev(level: float) -> tuple[float, ...]:
    second = 2 * level * level - 1
    third = 2 * level * second - level
    return level, second, third, 2 * second * second - 1, 2 * second * third - level


@helper
def _profile(warp: np.ndarray) -> tuple[float, ...]:
    return warp[PROFILE], warp[PROFILE + 1], warp[PROFILE + 2], warp[PROFILE + 3], warp[PROFILE + 4]


@helper
def _narrowing(profile: tuple[float, ...], level: float) -> float:
    """The factor from a warped shape's widths to its template's, at a `level` from -1 (foot) to 1 (top)."""
    a, b, c, d, e = _chebyshev(level)
    return max(1 + profile[0] * a + profile[1] * b + profile[2] * c + profile[3] * d + profile[4] * e, _NARROWEST)


@helper
def _frame(warp: np.ndarray, size: np.ndarray) -> tuple[float, ...]:
    return (
        np.cos(warp[YAW]),
        np.sin(warp[YAW]),
        np.exp(-warp[WIDTH] - warp[SQUASH]),
        np.exp(-warp[WIDTH] + warp[SQUASH]),
        np.exp(-warp[HEIGHT]),
        2 / size[2],
        _LAST_X / (2 * (size[0] + MARGIN)),
        _LAST_Y / (2 * (size[1] + MARGIN)),
        _LAST_Z / (size[2] + MARGIN),
    )


@fast_kernel
def _unwarp(places: np.ndarray, size: np.ndarray, warp: np.ndarray, moved: np.ndarray) -> None:
    """Fill `moved` (5, n) with where `places` (3 or more, n) lie on the template, their levels and narrowings."""
    cosine, sine, shrink_x, shrink_y, shrink_z, per_level = _frame(warp, size)[:6]
    shift_x, shift_y, shift_z, profile = warp[X], warp[Y], warp[Z], _profile(warp)
    for index in range(places.shape[1]):
        x, y, z = places[0, index] - shift_x, places[1, index] - shift_y, (places[2, index] - shift_z) * shrink_z
        level = min(max(z * per_level - 1, -1.0), 1.0)
        narrowing = _narrowing(profile, level)
        moved[0, index] = (cosine * x + sine * y) * shrink_x * narrowing
        moved[1, index] = (cosine * y - sine * x) * shrink_y * narrowing
        moved[2, index], moved[3, index], moved[4, index] = z, level, narrowing


@helper
def _measure(
    field: np.ndarray, frame: tuple[float, ...], x: float, y: float, z: float, narrowing: float, limit: float
) -> tuple[float, ...]:
    """From a place on the template: the distance after the warp, its gradient, and the nearest surface point.

    A distance over `limit` may come as `limit` alone.
    """
    _, _, shrink_x, shrink_y, shrink_z, _, cells_x, cells_y, cells_z = frame
    shrink_x, shrink_y = shrink_x * narrowing, shrink_y * narrowing
    far_u, far_v, far_w = x * cells_x + _LAST_X / 2, y * cells_y + _LAST_Y / 2, z * cells_z
    u, v = min(max(far_u, 0.0), _LAST_X - 1e-6), min(max(far_v, 0.0), _LAST_Y - 1e-6)
    w = min(max(far_w, 0.0), _LAST_Z - 1e-6)
    past_u, past_v, past_w = far_u - u, far_v - v, far_w - w
    i, j, k = int(u), int(v), int(w)
    u, v, w, node = u - i, v - j, w - k, i * _STRIDE_X + j * _STRIDE_Y + k
    a, rise_a = _pillar(field, node)
    b, rise_b = _pillar(field, node + _STRIDE_Y)
    c, rise_c = _pillar(field, node + _STRIDE_X)
    d, rise_d = _pillar(field, node + _STRIDE_X + _STRIDE_Y)
    a, b, c, d = a + w * rise_a, b + w * rise_b, c + w * rise_c, d + w * rise_d
    near, far = a + v * (b - a), c + v * (d - c)
    distance = (near + u * (far - near)) * FIELD_STEP
    if distance > max(limit, 0.0) * max(shrink_x, shrink_y, shrink_z):
        return limit, 0.0, 0.0, 0.0, x, y, z
    slope_x, slope_y = (far - near) * cells_x, ((1 - u) * (b - a) + u * (d - c)) * cells_y
    slope_z = ((1 - u) * (rise_a + v * (rise_b - rise_a)) + u * (rise_c + v * (rise_d - rise_c))) * cells_z
    length = np.sqrt(slope_x**2 + slope_y**2 + slope_z**2) + 1e-9
    reach = distance / length
    if past_u != 0 or past_v != 0 or past_w != 0:
        # Beyond the grid, measure to the surface point that is nearest the grid's edge.
        slope_x, slope_y = slope_x * reach + past_u / cells_x, slope_y * reach + past_v / cells_y
        slope_z, reach = slope_z * reach + past_w / cells_z, 1.0
        length = distance = np.sqrt(slope_x**2 + slope_y**2 + slope_z**2) + 1e-9
    x, y, z = x - reach * slope_x, y - reach * slope_y, z - reach * slope_z
    scale = 1 / (np.sqrt((slope_x * shrink_x) ** 2 + (slope_y * shrink_y) ** 2 + (slope_z * shrink_z) ** 2) + 1e-9)
    return distance * length * scale, slope_x * scale, slope_y * scale, slope_z * scale, x, y, z


@helper
def _pillar(field: np.ndarray, node: int) -> tuple[float, float]:
    """A node's value, and the rise to the one above. Unsigned indices spare the test for negative ones."""
    low = np.float64(field[np.uint64(node)])
    return low, field[np.uint64(node + 1)] - low


@helper
def _misfit(
    field: np.ndarray,
    frame: tuple[float, ...],
    moved: np.ndarray,
    radii: np.ndarray,
    fingers: int,
    parts: int,
    noise: float,
    rows: np.ndarray,
) -> tuple[float, int]:
    """The negative log likelihood, and how many `rows` (n, WARP_SIZE + 1) now hold a weighted slope and residual."""
    cosine, sine, shrink_x, shrink_y, shrink_z = frame[:5]
    cost, product, count, first, sharpness = 0.0, 1.0, 0, 0, 1 / (_TAIL * noise**2)
    while first < len(radii):
        # Whichever of a finger's spheres is nearest did the touching. A free sphere counts only if it overlaps.
        last, gap = (first + parts, 1e3) if first < fingers * parts else (first + 1, 0.0)
        nearest, found = -1, (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        for at in range(first, last):
            if radii[at] > 0:
                limit = gap + radii[at]
                other = _measure(field, frame, moved[0, at], moved[1, at], moved[2, at], moved[4, at], limit)
                if other[0] < limit - 1e-9:
                    nearest, found, gap = at, other, other[0] - radii[at]
        first = last
        if nearest < 0:
            continue
        _, slope_x, slope_y, slope_z, x, y, z = found
        level, narrowing = moved[3, nearest], moved[4, nearest]
        surprise = 1 + gap * gap * sharpness
        product *= surprise
        if product > 1e200:
            cost, product = cost + np.log(product), 1.0
        weight = np.sqrt((_TAIL + 1) * sharpness / surprise)
        slope_x, slope_y, slope_z = slope_x * weight, slope_y * weight, slope_z * weight
        push_x, push_y = slope_x * shrink_x * narrowing, slope_y * shrink_y * narrowing
        outwards = slope_x * x + slope_y * y
        rows[count, X], rows[count, Y] = sine * push_y - cosine * push_x, -sine * push_x - cosine * push_y
        rows[count, Z], rows[count, HEIGHT] = -slope_z * shrink_z, -slope_z * z
        rows[count, YAW] = slope_x * y * shrink_x / shrink_y - slope_y * x * shrink_y / shrink_x
        rows[count, WIDTH], rows[count, SQUASH] = -outwards, slope_y * y - slope_x * x
        terms = _chebyshev(level)
        for number in range(WARP_SIZE - PROFILE):
            rows[count, PROFILE + number] = outwards / narrowing * terms[number]
        rows[count, WARP_SIZE] = gap * weight
        count += 1
    return (_TAIL + 1) / 2 * (cost + np.log(product)), count


@helper
def _solve(system: np.ndarray, step: np.ndarray) -> None:
    """Solve a positive definite system, given its upper half and right side. LAPACK's overhead would dominate."""
    for pivot in range(len(step)):
        for row in range(pivot + 1, len(step)):
            factor = system[pivot, row] / system[pivot, pivot]
            for column in range(row, WARP_SIZE + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(len(step) - 1, -1, -1):
        total = system[row, WARP_SIZE]
        for column in range(row + 1, len(step)):
            total -= system[row, column] * step[column]
        step[row] = total / system[row, row]


@fast_kernel
def fit_warps(
    fields: np.ndarray,
    sizes: np.ndarray,
    chosen: np.ndarray,
    warps: np.ndarray,
    touching: np.ndarray,
    free: np.ndarray,
    spreads: np.ndarray,
    noise: float,
    trust: float,
    rounds: int,
) -> np.ndarray:
    """Improve `warps` (h, WARP_SIZE) of the `chosen` (h,) templates by Gauss-Newton, and give their costs (h, 2).

    `touching` (n, k, 4) and `free` (m, 4) are spheres; a radius of 0 marks an unknown one. A cost is `trust`
    times the misfit, then the surprise of the warp, given the usual size of each of its numbers in `spreads`.
    """
    costs = np.full((len(chosen), 2), 1e30)
    rows, system = np.empty((len(touching) + len(free), WARP_SIZE + 1)), np.empty((WARP_SIZE, WARP_SIZE + 1))
    spheres = np.ascontiguousarray(np.concatenate((touching.reshape(-1, 4), free)).T)
    fingers, parts, _ = touching.shape
    moved, radii = np.empty((5, spheres.shape[1])), spheres[3]
    warp, step = np.empty(WARP_SIZE), np.zeros(WARP_SIZE)
    for index in range(len(chosen)):
        for number in range(WARP_SIZE):
            warp[number] = warps[index, number]
        field, size = fields[chosen[index]].reshape(-1), sizes[chosen[index]]
        for done in range(rounds + 1):
            _unwarp(spheres, size, warp, moved)
            misfit, count = _misfit(field, _frame(warp, size), moved, radii, fingers, parts, noise, rows)
            oddness = 1.0
            for number in range(WARP_SIZE):
                oddness *= 1 + (warp[number] / spreads[number]) ** 2 / _TAIL
            misfit, oddness = trust * misfit, (_TAIL + 1) / 2 * np.log(oddness)
            gain = costs[index, 0] + costs[index, 1] - misfit - oddness
            if gain > 0:
                costs[index, 0], costs[index, 1] = misfit, oddness
                for number in range(WARP_SIZE):
                    warps[index, number] = warp[number]
            if done == rounds or 0 <= gain < 0.05:
                break
            if gain < 0:
                for number in range(WARP_SIZE):
                    warp[number] = (2 * warps[index, number] + warp[number]) / 3
                continue
            system[:] = 0
            for row in range(count):
                for number in range(WARP_SIZE):
                    factor = trust * rows[row, number]
                    for column in range(WARP_SIZE + 1):
                        system[number, column] += factor * rows[row, column]
            for number in range(WARP_SIZE):
                pull = (_TAIL + 1) / (_TAIL * spreads[number] ** 2 + warp[number] ** 2)
                system[number, number] += pull + 1 / _LONGEST_STEP[number] ** 2
                system[number, WARP_SIZE] += pull * warp[number]
            _solve(system, step)
            excess = 1.0
            for number in range(WARP_SIZE):
                excess = max(excess, abs(step[number]) / _LONGEST_STEP[number])
            for number in range(WARP_SIZE):
                warp[number] -= step[number] / excess
    return costs


@fast_kernel
def distances_to(field: np.ndarray, size: np.ndarray, warp: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(n,) m from `places` (n, 3) to a warped template; negative inside it."""
    frame, moved, distances = _frame(warp, size), np.empty((5, len(places))), np.empty(len(places))
    _unwarp(np.ascontiguousarray(places.T), size, warp, moved)
    nodes = field.reshape(-1)
    for at in range(len(places)):
        distances[at] = _measure(nodes, frame, moved[0, at], moved[1, at], moved[2, at], moved[4, at], 1e3)[0]
    return distances


@fast_kernel
def warped(points: np.ndarray, size: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """Where a template's `points` (n, 3) go."""
    cosine, sine, shrink_x, shrink_y, shrink_z, per_level = _frame(warp, size)[:6]
    moved = np.empty((len(points), 3))
    for index in range(len(points)):
        narrowing = _narrowing(_profile(warp), points[index, 2] * per_level - 1)
        x, y = points[index, 0] / (shrink_x * narrowing), points[index, 1] / (shrink_y * narrowing)
        moved[index, 0], moved[index, 1] = cosine * x - sine * y + warp[X], sine * x + cosine * y + warp[Y]
        moved[index, 2] = points[index, 2] / shrink_z + warp[Z]
    return moved
