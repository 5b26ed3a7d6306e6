"""The hardware backend on the emulated rig: polling rate, processing a step, and agreement with the twin.

The whole heuristic episode takes minutes of real time; --quick stops after a few steps. Run it on a quiet
computer. The peer is pylx16a (`pip install --no-deps pylx16a`).
"""

import argparse
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from scipy.spatial import KDTree

from sonictap.hardware_plugin.backend import HardwareBackend
from sonictap.hardware_plugin.emulated.rig import EmulatedRig
from sonictap.hardware_plugin.emulated.servos import REPLY_LATENCY
from sonictap.hardware_plugin.rig_file import RigFile
from sonictap.hardware_plugin.servo_protocol import SECONDS_PER_BYTE
from sonictap.policies import make_policy, play
from sonictap.rig.motions import Wait
from sonictap.rig.streams import Streams

Episode = list[tuple[dict[str, np.ndarray], dict[str, Any]]]

POLL_SECONDS = 3.0
# Eight reads a round, each a 6-byte request and an 8-byte reply.
ALLOWED_ROUNDS = 1 / (8 * (14 * SECONDS_PER_BYTE + REPLY_LATENCY))


class TimedBackend(HardwareBackend):
    """Adds up processor time: this thread's outside polling, which delays no motion, and the recorder's."""

    in_motion = in_recorder = 0.0

    def _poll(self, *watch: Any, **options: bool) -> bool:
        began = time.thread_time()
        moving = super()._poll(*watch, **options)
        self.in_motion += time.thread_time() - began
        return moving

    def stop_recording(self) -> Streams:
        counters = Path(f"/proc/{self._microphones._worker.pid}/schedstat")
        before = int(counters.read_text().split()[0])
        streams = super().stop_recording()
        self.in_recorder += (int(counters.read_text().split()[0]) - before) / 1e9
        return streams

    def processing(self) -> float:
        return time.thread_time() - self.in_motion + self.in_recorder


def rate(stamps: np.ndarray) -> str:
    mean, median = (1 / average(np.diff(stamps)) for average in (np.mean, np.median))
    return f"{mean:.1f} ({mean / ALLOWED_ROUNDS:.0%}); by the median round {median:.1f} ({median / ALLOWED_ROUNDS:.0%})"


def our_rounds(backend: HardwareBackend) -> np.ndarray:
    backend.start_recording()
    backend.run(Wait(POLL_SECONDS))
    return backend.stop_recording().servo_times[0]


def peer_rounds(rig: RigFile) -> np.ndarray:
    from pylx16a.lx16a import LX16A

    LX16A.initialize(rig.servos.port, timeout=1)
    servos = [LX16A.__new__(LX16A) for _ in rig.fingers]  # its constructor reads registers that are not emulated
    for servo, finger in zip(servos, rig.fingers, strict=True):
        servo._id = finger.servo
    stamps = [time.monotonic()]
    while stamps[-1] - stamps[0] < POLL_SECONDS:
        for servo in servos:
            servo.get_physical_angle(), servo.get_vin()
        stamps.append(time.monotonic())
    return np.array(stamps)


def explore(backend: TimedBackend | str, name: str, steps: int) -> tuple[Episode, np.ndarray]:
    """The heuristic policy's observations and infos, and the seconds of processing that each step took."""
    env = gym.make("SonicTap-v0", backend=backend, object=name)
    episode, spent = [], []
    for observation, info in islice(play(env, make_policy("heuristic"), seed=0), steps + 1):
        if info.get("recording"):
            episode.append((observation, info))
        if isinstance(backend, TimedBackend):
            spent.append(backend.processing())
    return episode, np.diff(spent)


def touched_points(episode: Episode) -> np.ndarray:
    return np.concatenate([observation["contact_points"][observation["contact"] == 1] for observation, _ in episode])


def agreement(episode: Episode, name: str, steps: int) -> dict[str, str]:
    twin = gym.make("SonicTap-v0", object=name)
    twin.reset(seed=0)
    same, gaps, in_window = [], [], []
    for ours, info in episode:
        theirs = twin.step(info["primitive"])[0]
        same += list(ours["contact"] == theirs["contact"])
        both = (ours["contact"] & theirs["contact"]) == 1
        gaps += list(np.linalg.norm(ours["contact_points"] - theirs["contact_points"], axis=1)[both])
        loudest = np.abs(ours["audio"]).max(axis=1) == np.abs(info["recording"].audio).max(axis=1)
        in_window += list((loudest & (ours["sound_contact"] == 1))[both & (theirs["sound_contact"] == 1)])
    own_run = touched_points(explore("twin", name, steps)[0])
    nearest, _ = KDTree(own_run).query(touched_points(episode))
    return {
        "steps, contacts (twin's own run)": f"{len(episode)}, {len(nearest)} ({len(own_run)})",
        "collisions, stretches of lost audio": f"{sum(o['collision'][0] for o, _ in episode)}, "
        f"{sum(len(info['recording'].lost) for _, info in episode)}",
        "contact flags equal to the twin's, same primitives": f"{sum(same)} of {len(same)}",
        "distance to the twin's point, same primitives": f"median {1e3 * np.median(gaps):.2f} mm, "
        f"largest {1e3 * max(gaps):.2f} mm",
        "distance to the nearest point of the twin's own run": f"median {1e3 * np.median(nearest):.2f} mm",
        "strikes whose window holds the loudest sample": f"{sum(in_window)} of {len(in_window)}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("object", nargs="?", default="mug-003")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    steps = 4 if options.quick else 200
    with EmulatedRig(options.object, patience=600) as rig:
        with closing(TimedBackend(rig.file)) as backend:
            ours = our_rounds(backend)
            episode, processing = explore(backend, options.object, steps)
        peer = peer_rounds(rig.file)
    rows = {
        "rounds a second that the modelled wire allows": f"{ALLOWED_ROUNDS:.1f}",
        "  SonicTap, watching the arm and cards too": rate(ours),
        "  pylx16a, servos alone": rate(peer),
        "processing a step, outside polling": f"median {1e3 * np.median(processing):.1f} ms, "
        f"90th percentile {1e3 * np.quantile(processing, 0.9):.1f} ms",
        **agreement(episode, options.object, steps),
    }
    print(f"Emulated rig, {options.object}")
    for title, value in rows.items():
        print(f"{title:<54}{value}")


if __name__ == "__main__":
    main()
