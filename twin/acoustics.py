"""Wires one episode's modes, fingertips and microphones into the audio-rate loop."""

import copy
import functools

import numpy as np

from ..assets.clouds import labelled_cloud
from ..assets.objects import ObjectModel
from ..assets.robot import Robot
from ..rig.streams import FINGERS
from . import fingertips as tip
from .contact import ContactLaw, in_series
from .drive import Drive
from .fingertips import STEP
from .lanes import WIDTH, aligned_zeros
from .microphones import ARM_STATE, Microphones
from .modes import ModalBasis, Mount, solve
from .servos import TICK
from .sweeps import NO_STOP
from .vibration import SENSES, SHAPES, TIP_MODES, steady_states, step_matrices, vibrate
from .world import MICROPHONES, PICKUPS, Pickup, World

_TIP_MODAL_MASSES = np.array([0.05, 0.04, 0.02, 0.01])  # kg; estimates
_FINGER_DAMPING_RATIO = 0.12
_LINK_COUPLING = 0.4  # of a blow on the link, compared with one on the tip
_CROSS_COUPLING = 0.5  # of friction, compared with a normal force
_GRIP_STIFFNESS, _GRIP_DAMPING_RATIO = 4e4, 0.15  # N/m of the fingers' friction on a carried object
_STANDING_SHARE = 0.1
_PICKUP_MASS = 0.01  # kg; a disc on the object gives what a fingertip would for the force that accelerates this
_NO_ROWS = np.zeros((0, 0), np.float32)
_NO_SPEEDS = np.zeros((0, 7))


@functools.lru_cache(maxsize=4)
def _basis(model: ObjectModel) -> ModalBasis:
    return solve(model)


class Acoustics:
    """The vibration state of the object and the fingertips. The bank holds the tips' modes, then the object's."""

    def __init__(self, robot: Robot, world: World, pickup: Pickup) -> None:
        self._world, self._pickup = world, pickup
        self._basis = _basis(world.model)
        self._microphones = Microphones(world.conditions, world.rng(MICROPHONES))
        self._arm_state, self._highpass = np.zeros(ARM_STATE), np.zeros((3, FINGERS))
        self._highpass[0] = np.exp(-2 * np.pi * world.conditions["highpass_hz"] * STEP)
        self._tips = np.zeros((tip.TIP_ROWS, FINGERS))
        spring = world.conditions["finger_stiffness"]
        self._tips[tip.MASS], self._tips[tip.LENGTH] = robot.hand.tip_mass, robot.hand.finger_length
        self._tips[tip.SPRING] = spring
        self._tips[tip.DASHPOT] = 2 * _FINGER_DAMPING_RATIO * np.sqrt(spring * robot.hand.tip_mass)
        self._tip_shapes = np.kron(np.eye(FINGERS), -(_TIP_MODAL_MASSES**-0.5))
        self._awake = 0
        self._state = np.zeros((2, 0), np.float32)
        self._sag: np.ndarray | None = None  # (2, 4, modes) state under a steady newton from each finger
        self._gaps: np.ndarray | None = None  # (4,) as `_unload` found them
        self._laws: list[ContactLaw | None] = [None] * FINGERS
        self.support(carried=False)

    def __deepcopy__(self, memo: dict[int, object]) -> "Acoustics":
        twin = copy.copy(self)
        for name in ("_arm_state", "_highpass", "_tips", "_state", "_bank"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def support(self, *, carried: bool) -> None:
        """Switch to the modes of the object on its base, or in the hand. Call `fill` and `touch` afterwards."""
        self._unload()
        world, conditions = self._world, self._world.conditions
        stiffness = float(conditions["mount_stiffness"]) * (1 if world.placed.mounted else _STANDING_SHARE)
        mount = None if carried else Mount(stiffness=stiffness, loss_factor=float(conditions["mount_loss"]))
        self.modes = self._basis.realise(world.materials, mount)
        shortfall = float(conditions["least_mount_hz"]) / max(self.modes.frequencies_hz[0], 0.1)
        if mount and world.placed.mounted and shortfall > 1:
            firmer = Mount(stiffness=stiffness * min(shortfall**2, 1e3), loss_factor=mount.loss_factor)
            self.modes = self._basis.realise(world.materials, firmer)
        frequencies, decays = self.modes.frequencies_hz.copy(), self.modes.decay_rates.copy()
        if carried:
            omega = np.sqrt(_GRIP_STIFFNESS / self.modes.mass)
            frequencies[:6], decays[:6] = omega / (2 * np.pi), _GRIP_DAMPING_RATIO * omega
        self.empty_modes = frequencies, decays
        width = -(-(TIP_MODES + len(frequencies)) // WIDTH) * WIDTH
        tips, self._state = self._state[:, :TIP_MODES], aligned_zeros(2, width)
        self._state[:, : tips.shape[1]] = tips
        self._object = slice(TIP_MODES, TIP_MODES + len(frequencies))
        self._bank = aligned_zeros(12, width)
        tip_hz = conditions["tip_frequencies"].ravel()
        self._bank[:SHAPES, :TIP_MODES] = step_matrices(tip_hz, np.pi * tip_hz * conditions["tip_losses"].ravel())
        if self._pickup == "fingertips":
            weights = conditions["microphone_gain"][:, None] * conditions["tip_weights"] * _TIP_MODAL_MASSES
            self._bank[SENSES:, :TIP_MODES] = self._tip_shapes * weights.ravel() * (2 * np.pi * tip_hz) ** 2
        self._shear = _NO_ROWS
        # The empty object's shapes, with the arrays that they were worked out for: a pour asks again and again.
        self._touched: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
        self._driven: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
        self.fill(frequencies, decays, np.ones(len(frequencies)))

    def fill(self, frequencies_hz: np.ndarray, decay_rates: np.ndarray, shape_scales: np.ndarray) -> None:
        """Take the object's modes as its contents have changed them."""
        self._unload()
        self._bank[:SHAPES, self._object] = step_matrices(frequencies_hz, decay_rates)
        self._steady = steady_states(self._bank[:SHAPES])
        self._scales = shape_scales
        if self._pickup == "object":
            spots = labelled_cloud(self._world.model, 64, int(self._world.rng(PICKUPS).integers(2**31)))
            # Discs go on the outside, and not underneath.
            outwards = np.sum(spots.normals * (spots.points - [0, 0, self._world.height / 2]), axis=1)
            usable = np.argsort((outwards <= 0) | (spots.normals[:, 2] < -0.7), kind="stable")[:FINGERS]
            shapes = self.modes.shapes_along(spots.points[usable], spots.normals[usable]) * shape_scales
            gain = _PICKUP_MASS * self._world.conditions["microphone_gain"][:, None]
            self._bank[SENSES:, self._object] = gain * shapes * (2 * np.pi * frequencies_hz) ** 2

    def touch(self, stops: np.ndarray, sliding: np.ndarray | None = None) -> None:
        """Couple the fingers to the object at their `stops`, over which the hand moves at `sliding` (3,) m/s."""
        self._unload()
        points, inward, ratios = stops["point"].copy(), stops["inward"].copy(), stops["ratio"]
        reached = stops["angle"] < NO_STOP
        laws = [self._world.law_at(face) for face in stops["face"].tolist()]
        self._bank[SHAPES:SENSES, :TIP_MODES] = self._tip_shapes * np.where(stops["on_tip"], 1, _LINK_COUPLING)[:, None]
        if self._touched is None or self._touched[0] is not stops:
            shapes = self.modes.shapes_along(points, inward) * reached[:, None]
            self._touched = stops, shapes, self.modes.residual_compliance(points, inward)
        _, shapes, residual_compliance = self._touched
        self._bank[SHAPES:SENSES, self._object] = shapes * self._scales
        stiffness, tips = np.array([law.stiffness for law in laws]), self._tips
        # A finger that stays pressed on one material keeps its stiffness, as each small change would click.
        kept = (tips[tip.LOAD] > 0.01) & [new is old for new, old in zip(laws, self._laws, strict=True)]
        stiffness = in_series(stiffness, residual_compliance)
        tips[tip.STIFFNESS], self._laws = np.where(kept, tips[tip.STIFFNESS], stiffness), list(laws)
        tips[tip.DAMPING], tips[tip.RATIO] = [law.damping for law in laws], ratios
        self.stop_sliding()
        if sliding is not None:
            self._slide(points, inward, reached, laws, sliding)
        self._reload()

    def _slide(
        self, points: np.ndarray, inward: np.ndarray, reached: np.ndarray, laws: list[ContactLaw], sliding: np.ndarray
    ) -> None:
        tips = self._tips
        along = sliding - inward * (inward @ sliding)[:, None]
        speeds = np.linalg.norm(along, axis=1) + 1e-9
        friction = np.array([law.material.friction for law in laws]) * np.tanh(speeds / 2e-3) * reached
        tips[tip.SLIP] = friction * speeds * STEP
        tips[tip.ROUGHNESS] = [law.roughness for law in laws]
        tips[tip.SMOOTHING] = np.exp(-speeds * STEP / [law.material.roughness_length for law in laws])
        shear = np.zeros((FINGERS, self._bank.shape[1]), np.float32)
        shear[:, :TIP_MODES] = _CROSS_COUPLING * self._tip_shapes
        shear[:, self._object] = self.modes.shapes_along(points, along / speeds[:, None]) * self._scales
        self._shear = shear * friction[:, None].astype(np.float32)

    def stop_sliding(self) -> None:
        self._tips[tip.ROUGHNESS], self._shear = 0, _NO_ROWS

    def advance(
        self,
        first_tick: int,
        trace: np.ndarray,
        joint_speeds: np.ndarray | None,
        drive: Drive | None,
        audio: np.ndarray,
        offset: int,
    ) -> None:
        """Follow the servos' `trace` (ticks + 1, 4, 4), and write into `audio` at `offset` unless it is empty."""
        ticks = len(trace) - 1
        signal, sounding = np.empty((FINGERS, ticks * TICK), np.float32), np.empty(ticks, np.bool_)
        shapes, forces = (_NO_ROWS, _NO_ROWS) if drive is None else (self._drive_shapes(drive), drive.forces)
        self._awake = vibrate(
            self._bank,
            self._state,
            self._tips,
            trace,
            self._shear,
            shapes,
            np.ascontiguousarray(forces, np.float32),
            self._pickup == "object",
            self._highpass,
            self._awake,
            self._world.seed,
            first_tick * TICK,
            signal,
            sounding,
        )
        if audio.size:
            speeds = _NO_SPEEDS if joint_speeds is None else joint_speeds
            self._microphones.record(signal, sounding, trace, speeds, self._arm_state, first_tick, audio, offset)

    @property
    def awake(self) -> bool:
        return self._awake > 0

    def _unload(self) -> None:
        """Take the steady bend under pressing fingers out of the state, before the modes or contacts change."""
        if self._sag is not None and self._tips[tip.NEAR].any():
            self._gaps = self._contact_gaps()
            self._state -= self._tips[tip.LOAD] @ self._sag
        self._sag = None

    def _reload(self) -> None:
        """Put the new steady bend in, and keep each contact's depth, so that the change itself makes no sound."""
        loads = self._bank[SHAPES:SENSES] + self._shear if self._shear.size else self._bank[SHAPES:SENSES]
        self._sag = loads * self._steady[:, None]
        if self._gaps is not None:
            self._state += self._tips[tip.LOAD] @ self._sag
            self._tips[tip.SHIFT] += (self._contact_gaps() - self._gaps) * self._tips[tip.NEAR]
            self._highpass[1], self._gaps = self._bank[SENSES:] @ self._state[0], None

    def _contact_gaps(self) -> np.ndarray:
        return self._bank[SHAPES:SENSES] @ self._state[0] - self._tips[tip.RATIO] * self._tips[tip.PLACE]

    def _drive_shapes(self, drive: Drive) -> np.ndarray:
        known = self._driven
        if known is None or known[0] is not drive.points or known[1] is not drive.directions:
            shapes = self.modes.shapes_along(drive.points, drive.directions)
            known = self._driven = drive.points, drive.directions, shapes
        scaled = aligned_zeros(len(drive.points), self._bank.shape[1])
        scaled[:, self._object] = known[2] * self._scales
        return scaled
