"""Measures what a rig file must say about one hand: its wiring, its zeros and its contact threshold.

Each function takes `ask`, which shows the operator an instruction and returns when it has been carried out.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

import numpy as np
from pydantic import ValidationError

from ..errors import HardwareError
from ..rig.guards import ContactGuard
from ..rig.motions import FingerMove, Wait
from ..rig.streams import FINGERS, SAMPLE_RATE
from .backend import HardwareBackend
from .microphones import Microphones, survey_cards
from .rig_file import Bus, Finger, Microphone, MicrophoneSettings, RigFile
from .servo_bus import ServoBus
from .servo_protocol import MAX_COUNT, RADIANS_PER_COUNT, Command

Ask = Callable[[str], object]

_FINGER_PLACES = ("+x, +y", "+x, -y", "-x, +y", "-x, -y")  # in the flange's frame
_CLEAR_TURN = 0.35  # rad by which the finger that was asked for must outrun the others
_LONGEST_TAPPING = 15.0  # s, counted back from Enter
_TAP_OVER_NOISE = 10.0
_TAP_OVER_OTHERS = 2.0
_FREE_SWEEP = 2.0  # rad
_CRUISING = (0.5, 1.6)  # rad of that sweep, clear of the inrush and of the slowing
_LEAST_DROP = 0.02  # V


def _finger_title(finger: int) -> str:
    return f"finger {finger} (at {_FINGER_PLACES[finger]})"


def find_zeros(settings: Bus, servo_ids: Sequence[int], ask: Ask) -> list[Finger]:
    """Which servo turns each finger, which way, and its count at 0 rad. The servos are left limp."""
    with closing(ServoBus(**dict(settings))) as bus:

        def counts() -> np.ndarray:
            return np.array([bus.read(servo, Command.READ_POSITION)[0] for servo in servo_ids])

        counts()
        ask("The fingers will go limp. Take anything out of the hand.")
        for servo in servo_ids:
            bus.write_checked(servo, Command.SET_TORQUE, Command.READ_TORQUE, 0)
        ask("Open all four fingers to 0 degrees, pointing straight out from the palm.")
        zeros = before = counts()
        fingers = []
        for finger in range(FINGERS):
            ask(f"Close only {_finger_title(finger)} by about a right angle, and leave it there.")
            after = counts()
            turns, before = (after - before) * RADIANS_PER_COUNT, after
            *_, second, moved = np.argsort(np.abs(turns))
            servo = servo_ids[moved]
            if abs(turns[moved]) - abs(turns[second]) < _CLEAR_TURN or servo in [f.servo for f in fingers]:
                raise HardwareError(f"no single new servo turned with {_finger_title(finger)}: try again")
            if not 0 <= zeros[moved] <= MAX_COUNT:
                raise HardwareError(f"servo {servo} is outside its range at 0 degrees: refit its horn")
            fingers.append(Finger(servo=servo, zero=int(zeros[moved]), direction=1 if turns[moved] > 0 else -1))
        return fingers


def map_microphones(settings: MicrophoneSettings, ask: Ask) -> list[Microphone]:
    """Which input hears each finger. USB cards are named by their port, so replugging changes nothing."""
    inputs = _candidate_inputs(settings)
    # One card for each finger often gives the same signal on two channels.
    separate_cards = len({each.card for each in inputs}) >= FINGERS
    mapped: list[Microphone] = []
    with closing(Microphones(inputs, settings, SAMPLE_RATE)) as microphones:
        for finger in range(FINGERS):
            microphones.begin()
            asked = time.monotonic()
            ask(f"Tap the tip of {_finger_title(finger)} a few times with a pen.")
            seconds = min(time.monotonic() - asked, _LONGEST_TAPPING)
            audio, _ = microphones.read(time.monotonic() - seconds, max(round(seconds * SAMPLE_RATE), 1))
            microphones.check()
            sizes = np.abs(audio - audio.mean(axis=1, keepdims=True))
            peaks = sizes.max(axis=1)
            peaks[peaks <= _TAP_OVER_NOISE * np.median(sizes, axis=1)] = 0
            best = inputs[peaks.argmax()]
            rivals = [
                peak
                for other, peak in zip(inputs, peaks, strict=True)
                if other != best and not (separate_cards and other.card == best.card)
            ]
            if peaks.max() <= _TAP_OVER_OTHERS * max(rivals) or best in mapped:
                raise HardwareError(
                    f"no single new microphone heard {_finger_title(finger)}: check its plug and its "
                    f"gain in alsamixer, and tap that finger alone"
                )
            mapped.append(best)
    return mapped


def _candidate_inputs(settings: MicrophoneSettings) -> list[Microphone]:
    cards = survey_cards(settings)
    on_usb = [card for card in cards if "usb" in (card["usb_port"] or "")]
    inputs = []
    for card in on_usb or cards:
        name = {"usb_port": card["usb_port"]} if on_usb else {"device": card["name"]}
        with suppress(ValidationError):  # a sound server, which may swap microphones
            inputs += [Microphone(**name, channel=c) for c in range(min(card["channels"], FINGERS))]
    if len(inputs) < FINGERS:
        raise HardwareError(
            f"found {len(inputs)} free microphone inputs and need {FINGERS}: plug the cards in, and close "
            f"programs that hold them"
        )
    return inputs


def measure_contact_drop(rig: RigFile, ask: Ask) -> dict[str, float | bool]:
    """`contact_drop` and `shared_resistor` for the robot description. It moves the fingers, never the arm."""
    fingers = tuple(finger.model_copy(update={"microphone": None}) for finger in rig.fingers)
    with closing(HardwareBackend(rig.model_copy(update={"arm": None, "fingers": fingers}), audio=False)) as hand:
        ask("The fingers will open and close. Clear the space around them.")
        drops, angles = _close_and_open(hand, np.full(FINGERS, _FREE_SWEEP))
        cruising = (angles > _CRUISING[0]) & (angles < _CRUISING[1])
        if not cruising.any(axis=1).all():
            raise HardwareError("a finger did not move freely: clear the hand, and calibrate the zeros")
        threshold = round(max(2 * float(drops[cruising].max()), _LEAST_DROP), 3)

        ask("Hold a firm object, such as a full can, in the middle of the hand, clear of your own fingers.")
        # One finger at a time: only a shared resistor passes its drop on to the others.
        own, others = np.zeros(FINGERS), np.zeros(FINGERS)
        for finger in range(FINGERS):
            targets = hand.robot.hand.finger_travel * (np.arange(FINGERS) == finger)
            drops, _ = _close_and_open(hand, targets)
            own[finger], others[finger] = drops[finger].max(), np.delete(drops, finger, 0).max(axis=1).min()
    if own.min() < threshold:
        raise HardwareError(
            f"a contact lowers {_finger_title(int(own.argmin()))} by only {1000 * own.min():.0f} mV, and free "
            f"motion by up to {500 * threshold:.0f} mV: check that it met the object, and its series resistor"
        )
    return {"contact_drop": threshold, "shared_resistor": bool(np.median(others / own) > 0.4)}


def _close_and_open(hand: HardwareBackend, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(4, m) volts below rest and (4, m) angles while the fingers close on `targets`, or until they stall."""
    motion = hand.robot.motion
    opening = FingerMove(np.zeros(FINGERS), motion.open_speed)
    hand.run(opening)
    hand.start_recording()
    hand.run(Wait(motion.dwell))
    resting = np.median(hand.stop_recording().servo_voltages, axis=1, keepdims=True)
    blind = hand.robot.servos.model_copy(update={"contact_drop": np.inf})
    guard = ContactGuard(blind, hand.status(), targets, motion.tap_speed)
    hand.start_recording()
    hand.run(FingerMove(targets, motion.tap_speed, guard))
    streams = hand.stop_recording()
    hand.run(opening)
    return resting - streams.servo_voltages, streams.servo_angles
