"""Finding and recording sound cards with PortAudio. Importing this loads PortAudio, so only workers do."""

import re
import time
from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from ..errors import HardwareError
from .card_clock import Run, find_runs, place
from .microphones import FULL_SCALE
from .rig_file import Microphone, MicrophoneSettings

try:
    import sounddevice
except OSError as error:
    raise HardwareError("PortAudio is missing: install it (Debian and Ubuntu: libportaudio2)") from error

PORT_LINKS = Path("/dev/snd/by-path")

_BLOCK_SECONDS = 0.01
_BUFFER_SECONDS = 0.1
_CLOCK_HISTORY = 3.0  # s of blocks kept from before a recording, to fit the card's clock
_WAIT_SLICE = 0.003  # s
_USUAL_WAIT = 0.1  # s


class Card(NamedTuple):
    """An input device that is free to open. `usb_port` is None for one that is not on a known port."""

    index: int
    name: str
    usb_port: str | None
    channels: int
    default_rate: int


def list_cards() -> list[Card]:
    links = sorted(PORT_LINKS.glob("*"), reverse=True)
    ports = {link.readlink().name.removeprefix("controlC"): link.name for link in links}
    cards = []
    for index, device in enumerate(sounddevice.query_devices()):
        if channels := device["max_input_channels"]:
            number = re.search(r"\((?:plug)?hw:(\d+),0\)", device["name"])
            port = ports.get(number[1]) if number else None
            cards.append(Card(index, device["name"], port, channels, round(device["default_samplerate"])))
    return cards


def find_card(microphone: Microphone, cards: Sequence[Card]) -> Card:
    if microphone.usb_port:
        matches = [card for card in cards if card.usb_port == microphone.usb_port]
    else:
        wanted = str(microphone.device).casefold()
        matches = [card for card in cards if card.name.casefold() == wanted]
        matches = matches or [card for card in cards if wanted in card.name.casefold()]
    if len(matches) > 1:
        raise HardwareError(
            f"{len(matches)} sound cards match {microphone.card!r}, and their order changes when they are "
            f"replugged: name each by its usb_port (`sonictap doctor --calibrate microphones`)"
        )
    if not matches:
        found = ", ".join(card.usb_port or card.name for card in cards) or "none"
        raise HardwareError(
            f"no free sound card {microphone.card!r}: it is unplugged, in another USB port, or held by "
            f"another program (found: {found})"
        )
    return matches[0]


def choose_format(card: Card, channels: int, rates: Sequence[int]) -> tuple[int, int]:
    """The first of `rates` (Hz) that the card takes, with `channels` or else all of its channels."""
    if channels > card.channels:
        raise HardwareError(f"sound card {card.name!r} has {card.channels} channel(s), not {channels}")
    refusal = None
    for rate in rates:
        for count in (channels, card.channels):
            try:
                sounddevice.check_input_settings(card.index, count, "float32", samplerate=rate)
            except sounddevice.PortAudioError as error:
                refusal = error
            else:
                return rate, count
    raise HardwareError(
        f"sound card {card.name!r} records at none of {sorted(set(rates))} Hz ({refusal}): "
        f"set microphones.sample_rate in the rig file to a rate that it has"
    )


class _Block(NamedTuple):
    arrival: float
    overflowed: bool
    samples: NDArray[np.float32]


class _Track:
    """One card's open stream and its recent blocks."""

    def __init__(self, card: Card, title: str, rate: int, channels: int) -> None:
        self.title, self.rate = title, rate
        self.keep_from = np.inf
        self.blocks: deque[_Block] = deque()
        self.last_arrival = time.monotonic()
        try:
            self.stream = sounddevice.InputStream(
                rate, round(rate * _BLOCK_SECONDS), card.index, channels, "float32", _BUFFER_SECONDS,
                callback=self.receive,
            )  # fmt: skip
            self.stream.start()
        except sounddevice.PortAudioError as error:
            raise HardwareError(
                f"cannot record from {title} ({error}): if the other cards opened, the USB hub may be "
                f"out of bandwidth, so spread the cards over two ports"
            ) from error

    def receive(self, samples: NDArray[np.float32], _count: int, _time: Any, status: Any) -> None:
        self.last_arrival = now = time.monotonic()
        self.blocks.append(_Block(now, status.input_overflow, samples.copy()))
        while self.blocks[0].arrival < min(now, self.keep_from) - _CLOCK_HISTORY:
            self.blocks.popleft()

    def await_block_after(self, moment: float) -> None:
        """Waits only as long as a working card takes, and costs far less than a `snapshot`."""
        while self.last_arrival <= moment and time.monotonic() < moment + _USUAL_WAIT:
            time.sleep(_WAIT_SLICE)

    def snapshot(self) -> tuple[list[_Block], list[Run]]:
        blocks = list(self.blocks)
        if not blocks:
            return [], []
        arrivals, overflows, samples = zip(*blocks, strict=True)
        sizes = np.fromiter(map(len, samples), np.int64)
        return blocks, find_runs(np.array(arrivals), sizes, np.array(overflows), self.rate)


class Capture:
    """Records `microphones` without pause, and serves any recent span of them at `rate` Hz on one clock."""

    def __init__(self, microphones: Sequence[Microphone], settings: MicrophoneSettings, rate: int) -> None:
        self._settings, self._rate = settings, rate
        self._heard_until = time.monotonic()
        self._live_resampler: soxr.ResampleStream | None = None
        available = list_cards()
        self._inputs = [(find_card(each, available), each.channel) for each in microphones]
        if len(set(self._inputs)) < len(self._inputs):
            raise HardwareError("two fingers name the same channel of the same sound card")
        self._tracks: dict[Card, _Track] = {}
        for (card, _), microphone in zip(self._inputs, microphones, strict=True):
            if card not in self._tracks:
                channels = 1 + max(channel for other, channel in self._inputs if other == card)
                rates = [settings.sample_rate] if settings.sample_rate else [rate, card.default_rate, 48_000]
                title = f"sound card {microphone.card!r}"
                self._tracks[card] = _Track(card, title, *choose_format(card, channels, rates))
        for track in self._tracks.values():
            while not track.snapshot()[1]:
                self.check()
                time.sleep(_BLOCK_SECONDS)

    def check(self) -> None:
        """Raise if a card has gone quiet. An unplugged one raises nothing itself, and may stay "active"."""
        for track in self._tracks.values():
            if self._stalled(track):
                raise HardwareError(
                    f"{track.title} has delivered nothing for {self._settings.timeout:g} s: "
                    f"check its cable, then open the rig again"
                )

    def begin(self) -> None:
        """Keep everything from now until the next `read`."""
        self.check()
        for track in self._tracks.values():
            track.keep_from = time.monotonic()

    def listen(self, microphone: int | None) -> tuple[float, NDArray[np.float32]]:
        """When one microphone's newest sample was heard, and its samples since the last call.

        `None` forgets what has been heard so far. It waits for nothing, so a guard can use it.
        """
        if microphone is None:
            self._heard_until, self._live_resampler = time.monotonic(), None
            return self._heard_until, np.zeros(0, np.float32)
        card, channel = self._inputs[microphone]
        track = self._tracks[card]
        fresh = list(takewhile(lambda block: block.arrival > self._heard_until, list(track.blocks)[::-1]))
        samples = np.concatenate([np.zeros(0, np.float32), *(b.samples[:, channel] for b in fresh[::-1])])
        if fresh:
            self._heard_until = fresh[0].arrival
        if track.rate != self._rate:
            self._live_resampler = self._live_resampler or soxr.ResampleStream(track.rate, self._rate, 1, quality="QQ")
            samples = self._live_resampler.resample_chunk(samples)
        return self._heard_until - self._settings.latency, samples

    def read(self, start: float, count: int) -> tuple[NDArray[np.int16], NDArray[np.int64]]:
        """As `Microphones.read`, but in whole numbers."""
        start += self._settings.latency
        end = start + count / self._rate
        give_up = time.monotonic() + 2 * self._settings.timeout
        audio, lost = np.empty((len(self._inputs), count), np.int16), []
        for card, track in self._tracks.items():
            while True:
                last_try = self._stalled(track) or time.monotonic() > give_up
                track.await_block_after(end)
                blocks, runs = track.snapshot()
                if last_try or (runs and runs[-1].end > end):
                    break
                time.sleep(_BLOCK_SECONDS)
            # One card at a time and in place: fresh memory costs more than the arithmetic.
            placed, missing = place(np.concatenate([block.samples for block in blocks]), runs, start, count, self._rate)
            placed *= FULL_SCALE
            np.clip(np.rint(placed, out=placed), -FULL_SCALE, FULL_SCALE - 1, out=placed)
            gaps = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2) if missing.any() else ()
            for microphone, (own, channel) in enumerate(self._inputs):
                if own == card:
                    audio[microphone] = placed[:, channel]
                    lost += [(microphone, first, last - first) for first, last in gaps]
            track.keep_from = np.inf
        return audio, np.array(sorted(lost), np.int64).reshape(-1, 3)

    def close(self) -> None:
        for track in self._tracks.values():
            track.stream.abort()  # stop() waits for ever on a quiet card

    def _stalled(self, track: _Track) -> bool:
        return time.monotonic() - track.last_arrival > self._settings.timeout


class Survey:
    """What `list_cards` finds, for a process that has not loaded PortAudio."""

    def cards(self) -> list[dict[str, Any]]:
        return [card._asdict() for card in list_cards()]

    def close(self) -> None:
        """Nothing was opened."""
