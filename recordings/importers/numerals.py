"""Numbers and clock times as tables spell them."""

import re
from datetime import UTC, datetime

import numpy as np

UNIT = r"[mun\N{MICRO SIGN}k]?(?:s|g|v|n|m|hz|pa)|cm|sec|deg|rad|%"

_QUANTITY = re.compile(rf"[-+]?[\d.,]+ ?(?:{UNIT})(?:/\S+)?", re.IGNORECASE)
_GROUP_BLANK = re.compile(
    r"(?<=\d)[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)"
)
# 1,234.5 and 1.234,5 and 1,234,567. With one mark alone, 1,234 could be either.
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:(?:,\d{3})+(?=\.\d)|(?:\.\d{3})+(?=,\d)|(?:,\d{3}){2,}\b)")
_TIME_OF_DAY = re.compile(r"(?:[\d./-]+,? +|\d+ days? )?(\d+):(\d\d):(\d\d(?:[.,]\d+)?)(?: ?[ap]m)?", re.IGNORECASE)


def plain_numerals(text: str) -> str:
    """Numbers without their thousands separators, and with ASCII minus signs. Decimal marks stay."""
    text = _GROUP_BLANK.sub("", text.replace("\N{MINUS SIGN}", "-"))
    return _GROUPED.sub(lambda match: re.sub(r"[.,]", "", match[0]), text)


def parse_number(cell: str) -> float | None:
    """A cell's value, with a decimal point or comma, or None if it is no number."""
    try:
        return float(plain_numerals(cell).replace(",", "."))
    except ValueError:
        return None


def has_unit(cell: str) -> bool:
    return bool(_QUANTITY.fullmatch(cell))


def parse_clock(cell: str) -> float | None:
    """The seconds in an ISO 8601 time or a time of day, or None. A date in any other form is passed over."""
    if ":" not in cell:
        return None
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        match = _TIME_OF_DAY.fullmatch(cell)
        return match and 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3].replace(",", "."))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def unwrap_clock(seconds: np.ndarray) -> np.ndarray:
    """Carry times of day (n,) on past midnight, or past one o'clock on a 12-hour clock."""
    if (seconds > 86_400).any():  # they have dates
        return seconds
    half_days = np.floor(0.01 - np.diff(seconds, prepend=seconds[:1]) / 43_200).clip(0)
    return seconds + 43_200 * half_days.cumsum()
