"""The contact microphones. PortAudio runs in a child, so each opening sees the cards plugged in now."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .rig_file import Microphone, MicrophoneSettings
from .worker import Worker

FULL_SCALE = 32_768

_START_PATIENCE = 60.0  # s
_CALL_PATIENCE = 10.0  # s


def _start_worker(settings: MicrophoneSettings, factory: str, *arguments: Any) -> Worker:
    environment = {"ALSA_CONFIG_PATH": settings.alsa_config} if settings.alsa_config else {}
    environment["MALLOC_TOP_PAD_"] = str(32 << 20)  # or glibc hands memory back after each read, and faults it in anew
    worker = Worker("the sound recorder", f"sound_cards:{factory}", *arguments, environment=environment)
    worker.wait_until_ready(_START_PATIENCE)
    return worker


def survey_cards(settings: MicrophoneSettings) -> list[dict[str, Any]]:
    """The free input devices, each with its `name`, `usb_port`, `channels` and `default_rate`."""
    worker = _start_worker(settings, "Survey")
    try:
        return worker.call("cards", timeout=_CALL_PATIENCE)
    finally:
        worker.close()


class Microphones:
    """Open streams from `microphones`, read at `rate` Hz on the clock of `time.monotonic`."""

    def __init__(self, microphones: Sequence[Microphone], settings: MicrophoneSettings, rate: int) -> None:
        self._worker = _start_worker(settings, "Capture", microphones, settings, rate)
        self._patience = _CALL_PATIENCE + 2 * settings.timeout

    def begin(self) -> None:
        """Keep everything from now until the next `read`."""
        self._worker.call("begin", timeout=self._patience)

    def check(self) -> None:
        """Raise `HardwareError` if a card has stalled."""
        self._worker.call("check", timeout=self._patience)

    def listen(self, microphone: int | None) -> tuple[float, NDArray[np.float32]]:
        """The time of one microphone's newest sample, and its samples since the last call (`None` skips)."""
        return self._worker.call("listen", microphone, timeout=self._patience)

    def read(self, start: float, count: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """(microphones, count) 16-bit audio in [-1, 1] from `start` (s), for a span that is over.

        Also (j, 3) rows of microphone, first sample and count for each stretch that was lost and is zero.
        """
        audio, lost = self._worker.call("read", start, count, timeout=self._patience)
        return audio * np.float32(1 / FULL_SCALE), lost

    def close(self) -> None:
        self._worker.close()
