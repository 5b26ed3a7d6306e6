"""The SonicSense authors' tap files: rows of `x y z a v f i` in centimetres, one file an object."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...rig.streams import FINGERS
from .tables import find_start, parse_number, read_text, split_rows

MOST_TAPS = 100_000

_COLUMNS = "x y z a v f i"
_MOST_BYTES = 64_000_000
_CENTIMETRE = 0.01
_FARTHEST_CM = 1000


@dataclass(frozen=True, eq=False)
class Taps:
    """One object's taps, in rising order of their numbers."""

    numbers: np.ndarray  # (taps,) from 1, as in the names of the audio files
    points: np.ndarray  # (taps, 4, 3) m, in the frame of the file; zero without a contact
    heard: np.ndarray  # (taps, 4) bool: the microphone detected a contact
    contact: np.ndarray  # (taps, 4) bool: the servo's voltage did, which makes the contact valid


def read_taps(path: str | Path) -> Taps:
    """Read a tap file. Rows may come in any order, and those without a contact may be left out."""
    path = Path(path)
    lines, rows = _read_rows(path)

    def refuse(wrong: np.ndarray, rule: str) -> None:
        if wrong.any():
            raise InputError(f"{path}, line {lines[wrong.argmax()]}: {rule}")

    points, heard, valid, finger, tap = rows[:, :3], *rows[:, 3:].T
    refuse(~np.isin(rows[:, 3:5], (0, 1)).all(axis=1), "a and v must be 0 or 1")
    refuse(~np.isin(tap, np.arange(MOST_TAPS + 1)), f"i must be a whole number up to {MOST_TAPS:,}")
    # The paper does not say where f and i start, so a finger 4 or a tap 0 settles it.
    finger = finger - (finger.min() >= 1 and finger.max() == FINGERS)
    tap = tap + (tap.min() == 0)
    refuse(~np.isin(finger, range(FINGERS)), "f must be a finger from 0 to 3")
    points = np.where(valid[:, None] == 1, points, 0)
    refuse(~(np.abs(points) <= _FARTHEST_CM).all(axis=1), "x, y and z must be centimetres, within 10 m")

    numbers, steps = np.unique(tap.astype(int), return_inverse=True)
    places = (steps, finger.astype(int))
    first_of_its_place = np.unique(np.column_stack(places), axis=0, return_index=True)[1]
    refuse(~np.isin(np.arange(len(rows)), first_of_its_place), "this tap and finger already have a row")
    table = np.zeros((len(numbers), FINGERS, 5))
    table[places] = np.column_stack([points * _CENTIMETRE, heard, valid])
    return Taps(numbers, table[..., :3], table[..., 3] == 1, table[..., 4] == 1)


def write_taps(path: Path, taps: Taps) -> None:
    """Write four rows for every tap from the first on, so that row `4(i - 1) + f` is finger f of tap i."""
    count = taps.numbers.max()
    table = np.zeros((count, FINGERS, 7))
    table[taps.numbers - 1, :, :5] = np.dstack([taps.points / _CENTIMETRE, taps.heard, taps.contact])
    table[..., 5] = np.arange(FINGERS)
    table[..., 6] = np.arange(1, count + 1)[:, None]
    np.savetxt(path, table.reshape(-1, 7), fmt="%.6f %.6f %.6f %d %d %d %d")


def is_tap_file(path: Path) -> bool:
    """Whether a file starts as tap files do, which tells them from notes and seven-channel time series."""
    start = find_start(read_text(path), path, _is_row, blanks=True)
    return start is not None and all(parse_number(cell) in (0, 1) for cell in start[1][1][3:5])


def audio_name(tap: int, finger: int) -> str:
    return f"tap_{tap}_finger_{finger}.wav"


def tap_and_finger(audio_file: Path) -> tuple[int, int]:
    """The two numbers in an audio file's name: the tap, from 1, and the finger, from 0."""
    numbers = [int(digits) for digits in re.findall(r"[0-9]+", audio_file.stem)]
    if len(numbers) != 2 or numbers[1] >= FINGERS:
        raise InputError(f"{audio_file}: the name must hold a tap and a finger from 0 to 3, as in 12_3.wav")
    return numbers[0], numbers[1]


def _is_row(cells: list[str]) -> bool:
    return len(cells) == 7 and all(parse_number(cell) is not None for cell in cells)


def _read_rows(path: Path) -> tuple[list[int], np.ndarray]:
    text = read_text(path, _MOST_BYTES)
    start = find_start(text, path, _is_row, blanks=True)
    if start is None:
        raise InputError(f"{path}: no row of seven numbers, {_COLUMNS}")
    separator, (first_line, _) = start
    lines, rows = [], []
    for line, cells in split_rows(text, separator, path):
        is_title = line < first_line and parse_number(cells[0]) is None
        if is_title or cells[0].startswith("#"):
            continue
        numbers = [parse_number(cell) for cell in cells]
        if len(numbers) != 7 or None in numbers:
            raise InputError(f"{path}, line {line}: expected {_COLUMNS}, found {' '.join(cells)[:80]!r}")
        lines.append(line)
        rows.append(numbers)
    if not rows:
        raise InputError(f"{path}: no row of seven numbers, {_COLUMNS}")
    return lines, np.array(rows)
