"""The SonicSense authors' tap files: rows of `x y z a v f i` in centimetres, one file an object."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...rig.streams import FINGERS
from .number_tables import NumberTable, read_number_table
from .tables import column_key

MOST_TAPS = 100_000

_COLUMNS = "x y z a v f i"
_CENTIMETRE = 0.01
_FARTHEST_CM = 1000
_SPANS_CM = (0.5, 100)  # of the contacts on anything that a hand can tap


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
    table = read_number_table(path)
    lines, rows = table.lines, _tap_rows(table)
    if rows is None:
        raise InputError(f"{path}: expected the seven columns {_COLUMNS}, each holding numbers")
    if len(rows) > FINGERS * MOST_TAPS:
        raise InputError(f"{path}: an object has at most {MOST_TAPS:,} taps")
    if table.cut_short:
        raise InputError(f"{path}, line {lines[-1] + 1}: the file ends within a row; copy it again, or delete the row")

    def refuse(wrong: np.ndarray | np.bool, rule: str) -> None:
        if wrong.any():
            raise InputError(f"{path}, line {lines[wrong.argmax()]}: {rule}")

    points, heard, valid, finger, tap = rows[:, :3], *rows[:, 3:].T
    refuse(~np.isin(rows[:, 3:5], (0, 1)).all(axis=1), "a and v must be 0 or 1")
    refuse(~np.isin(tap, np.arange(MOST_TAPS + 1)), f"i must be a whole number up to {MOST_TAPS:,}")
    # The paper does not say where f and i start, so a finger 4 or a tap 0 settles it.
    finger = finger - (finger.min() >= 1 and finger.max() == FINGERS)
    tap = tap + (tap.min() == 0)
    refuse(tap > MOST_TAPS, f"an object has at most {MOST_TAPS:,} taps")
    refuse(~np.isin(finger, range(FINGERS)), "f must be a finger from 0 to 3")
    points = np.where(valid[:, None] == 1, points, 0)
    refuse(~(np.abs(points) <= _FARTHEST_CM).all(axis=1), "x, y and z must be centimetres, within 10 m")
    if valid.sum() >= 20 and not _SPANS_CM[0] < (span := np.ptp(points[valid == 1], axis=0).max()) < _SPANS_CM[1]:
        raise InputError(f"{path}: the contacts span {span:.3g} cm; x, y and z must be in centimetres")

    numbers, steps = np.unique(tap.astype(int), return_inverse=True)
    places = (steps, finger.astype(int))
    first_of_its_place = np.unique(np.column_stack(places), axis=0, return_index=True)[1]
    refuse(~np.isin(np.arange(len(rows)), first_of_its_place), "this tap and finger already have a row")
    grid = np.zeros((len(numbers), FINGERS, 5))
    grid[places] = np.column_stack([points * _CENTIMETRE, heard, valid])
    return Taps(numbers, grid[..., :3], grid[..., 3] == 1, grid[..., 4] == 1)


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
    rows = _tap_rows(read_number_table(path, start_only=True))
    return rows is not None and bool(np.isin(rows[:, 3:5], (0, 1)).mean() > 0.75)


def audio_name(tap: int, finger: int) -> str:
    return f"tap_{tap}_finger_{finger}.wav"


def tap_and_finger(audio_file: Path) -> tuple[int, int]:
    """The two numbers in an audio file's name: the tap, from 1, and the finger, from 0."""
    numbers = [int(digits) for digits in re.findall(r"[0-9]+", audio_file.stem)]
    if len(numbers) != 2 or numbers[1] >= FINGERS:
        raise InputError(f"{audio_file}: the name must hold a tap and a finger from 0 to 3, as in 12_3.wav")
    return numbers[0], numbers[1]


def _tap_rows(table: NumberTable) -> np.ndarray | None:
    """(rows, 7) in the authors' order, going by the headings if they are theirs."""
    keys = [column_key(heading).removesuffix("_cm") for heading in table.headings or ()]
    if set(_COLUMNS.split()) <= set(keys):
        return table.columns[[keys.index(key) for key in _COLUMNS.split()]].T
    return table.columns.T if len(table.columns) == 7 and not table.text_headings else None
