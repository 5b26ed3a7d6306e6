"""Touches as they happen, from any microphone."""

import queue
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..errors import HardwareError, InputError
from ..perception.touch.detector import Touch, TouchDetector

_BLOCK_SECONDS = 0.02
_PATIENCE = 3.0  # s without a block before a microphone counts as lost


def live_touches(
    device: str | int | None = None, *, channels: int = 1, seconds: float | None = None
) -> Iterator[Touch]:
    """Each touch, half a second after it ends, for `seconds` or until Ctrl-C.

    `device` is a part of a sound card's name, or its number. By default it is the system's input.
    """
    if seconds is not None and not seconds > 0:
        raise InputError(f"the time to listen must be positive, not {seconds} s")
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise HardwareError(f"listening needs the extra [hardware] and PortAudio (libportaudio2): {error}") from error
    blocks: queue.SimpleQueue[np.ndarray] = queue.SimpleQueue()
    try:
        rate = sounddevice.query_devices(device, "input")["default_samplerate"]  # pyright: ignore
        detector = TouchDetector(rate, channels)
        stream = sounddevice.InputStream(
            rate, round(_BLOCK_SECONDS * rate), device, channels, callback=lambda block, *_: blocks.put(block.T.copy())
        )
        stream.start()
    except (sounddevice.PortAudioError, ValueError) as error:
        inputs = [card["name"] for card in sounddevice.query_devices() if card["max_input_channels"]]  # pyright: ignore
        raise HardwareError(f"cannot listen ({error}); the microphones are: {', '.join(inputs) or 'none'}") from error
    try:
        heard = 0
        with suppress(KeyboardInterrupt):
            while seconds is None or heard < seconds * rate:
                block = blocks.get(timeout=_PATIENCE)
                heard += block.shape[1]
                yield from detector.push(block)
        yield from detector.finish()
    except queue.Empty:
        raise HardwareError(f"the microphone has sent nothing for {_PATIENCE:g} s; check its cable") from None
    finally:
        stream.close()
