"""What every reader of a user's file does first."""

import re
from pathlib import Path

import webencodings

from ..errors import InputError

NOT_UNICODE = "\N{REPLACEMENT CHARACTER}"

_WEB_PAGE = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)


def check_file(path: Path, most_bytes: int | None = None, mend: str = "split it") -> None:
    """Refuse a file that is missing, empty, too large (saying how to `mend` that) or a failed download."""
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}")
    if most_bytes and path.stat().st_size > most_bytes:
        raise InputError(f"{path}: over the limit of {most_bytes / 1e6:g} MB; {mend}")
    try:
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not head:
        raise InputError(f"{path}: the file is empty; save or copy it again")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: a Git LFS pointer, not the file itself; run git lfs pull")
    if _WEB_PAGE.match(head):
        raise InputError(f"{path}: a web page, not the file itself; download the raw file")


def check_name(path: Path) -> Path:
    """Refuse a name in another code page, as unpacking a Windows archive can leave. Arrow and pydantic take none."""
    if re.search("[\ud800-\udfff]", str(path)):
        raise InputError(f"{str(path)!a} is not a UTF-8 name; rename it")
    return path


def read_text(path: Path, most_bytes: int = -1) -> str:
    """UTF-8, or what a byte-order mark states, with Unix line ends. Any other byte becomes `NOT_UNICODE`.

    Numbers read the same in every code page, so only a reader that keeps names need look for that character.
    No code page is guessed: charset_normalizer misread 41 of 57 short tables in five of them, and chardet 20.
    """
    with path.open("rb") as file:
        text, _ = webencodings.decode(file.read(most_bytes), "utf-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")
