"""Virtual sound cards: a private PulseAudio server whose sources are fed through named pipes."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import HardwareError
from ...rig.streams import FINGERS, SAMPLE_RATE
from ..rig_file import Microphone

_START_PATIENCE = 30.0  # s
_PIPE_ATOM = 4096  # bytes that a pipe takes whole or not at all, so a full pipe never splits a sample
# The order that ALSA asks for; with any other, PulseAudio would mix the channels.
_CHANNEL_MAPS = {1: "mono", 4: "front-left,front-right,rear-left,rear-right"}


class EmulatedSoundCards:
    """Four one-channel cards, or one `interface` with four channels. Whoever calls `play` is their clock."""

    def __init__(self, folder: Path, *, interface: bool = False) -> None:
        if not shutil.which("pulseaudio"):
            raise HardwareError(
                "the emulated rig needs PulseAudio and the ALSA plugins "
                "(Debian and Ubuntu: apt install pulseaudio libasound2-plugins libportaudio2)"
            )
        self._channels = FINGERS if interface else 1
        names = [f"emulated{card}" for card in range(FINGERS // self._channels)]
        self.microphones = [Microphone(device=n, channel=c) for n in names for c in range(self._channels)]
        self.samples_to_drop = [0.0] * len(names)  # infinite for a stalled card
        self.drifts = [0.0] * len(names)  # the fraction by which each crystal runs fast
        self._played = 0
        self.alsa_config = folder / "asound.conf"
        # PortAudio aborts unless there is a default device.
        self.alsa_config.write_text(
            "pcm.default { type null }\n"
            + "".join(f'pcm.{n} {{ type pulse; server "unix:{folder}/pulse"; device "{n}" }}\n' for n in names)
        )
        self._server = self._start_server(folder, names)
        self._pipes = [os.open(folder / name, os.O_WRONLY | os.O_NONBLOCK) for name in names]

    def play(self, audio: NDArray[np.float32]) -> None:
        """Pass on the next (4, n) samples in [-1, 1] at 44.1 kHz."""
        frames = np.clip(audio.T * 32768, -32768, 32767).astype("<i2")
        for card, pipe in enumerate(self._pipes):
            own = frames[:, card * self._channels : (card + 1) * self._channels]
            if drift := self.drifts[card]:
                ticks = np.floor((self._played + np.arange(len(own) + 1)) * (1 + drift))
                own = own.repeat(np.diff(ticks).astype(int), axis=0)
            dropped = int(min(self.samples_to_drop[card], len(own)))
            self.samples_to_drop[card] -= dropped
            data = own[dropped:].tobytes()
            with suppress(BlockingIOError, BrokenPipeError):  # an overrun, or an unplugged card
                for start in range(0, len(data), _PIPE_ATOM):
                    os.write(pipe, data[start : start + _PIPE_ATOM])
        self._played += len(frames)

    def unplug(self) -> None:
        self._server.kill()
        self._server.wait()

    def close(self) -> None:
        self.unplug()
        for pipe in self._pipes:
            os.close(pipe)

    def _start_server(self, folder: Path, names: list[str]) -> subprocess.Popen[bytes]:
        modules = [
            f"module-pipe-source source_name={name} file={folder / name} format=s16le rate={SAMPLE_RATE} "
            + (f"channels={self._channels} channel_map={_CHANNEL_MAPS[self._channels]}")
            for name in names
        ]
        modules.append(f"module-native-protocol-unix socket={folder}/pulse auth-anonymous=1")
        options = "-n --daemonize=no --exit-idle-time=-1 --use-pid-file=no --disable-shm=yes --realtime=no"
        private = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(folder / "home"))
        no_bus = dict.fromkeys(("DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"), "disabled:")
        (folder / "home").mkdir()
        log = folder / "pulse.log"
        with log.open("wb") as output:
            server = subprocess.Popen(
                ["pulseaudio", *options.split(), "--high-priority=no", *(f"--load={m}" for m in modules)],
                env={**os.environ, **private, **no_bus},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        give_up = time.monotonic() + _START_PATIENCE
        while not (folder / "pulse").exists():
            if server.poll() is not None or time.monotonic() > give_up:
                server.kill()
                raise HardwareError(f"PulseAudio did not start: {log.read_text().strip()}")
            time.sleep(0.02)
        return server
