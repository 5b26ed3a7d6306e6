"""Read one audio file at any rate, depth and channel count, and name what is wrong with it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from ...errors import InputError

AUDIO_SUFFIXES = (".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3")
MOST_SAMPLES = 1_000_000_000  # over all channels, before and after resampling

_SILENT_SPAN = 1e-4  # about three steps of 16-bit audio: what dither alone spans
_FULL_SCALE = 0.999
_FULL_SCALE_OF_COARSE_CODINGS = {"PCM_U8": 127 / 128, "PCM_S8": 127 / 128, "ULAW": 0.98, "ALAW": 0.98}
_BLOCK_FRAMES = 1 << 16
# libsndfile quietly shortens a cut WAV or AIFF file, and says so only in its log.
_OVERSTATED_SIZE = re.compile(r"^\s*(?:data|SSND|Riff size) : (\d+) \(should be (\d+)\)", re.MULTILINE)
# Recorders that write to a pipe cannot know the length, and put one of these in the header.
_UNKNOWN_BYTES = (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_UNKNOWN_FRAMES = 2**63 - 1


@dataclass(frozen=True)
class Flaw:
    """Something wrong with a file. A `fatal` flaw leaves nothing to learn from."""

    kind: str
    detail: str
    fatal: bool = False

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


@dataclass(frozen=True, eq=False)
class Audio:
    """`samples` is (channels, n) float32, with full scale at 1."""

    samples: np.ndarray
    sample_rate: int
    flaws: tuple[Flaw, ...] = ()

    @property
    def usable(self) -> bool:
        return not any(flaw.fatal for flaw in self.flaws)

    def resampled(self, sample_rate: int) -> np.ndarray:
        """The samples (channels, m) at another rate."""
        if sample_rate == self.sample_rate:
            return self.samples
        if self.samples.size * sample_rate / self.sample_rate > MOST_SAMPLES:
            raise InputError(f"at {sample_rate} Hz the audio would pass {MOST_SAMPLES:,} samples; split it")
        return soxr.resample(self.samples.T, self.sample_rate, sample_rate).T


def read_audio(path: str | Path, *, channel: int | None = None) -> Audio:
    """Read a file, or one `channel` of it, and list its flaws.

    Their kinds are silent, silent-channel, clipped, truncated and non-finite.
    Raises `InputError` for a file that is missing, is not audio, is empty or passes `MOST_SAMPLES`.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream.fileno(), closefd=False) as file:
            if channel is not None and not 0 <= channel < file.channels:
                raise InputError(f"{path}: has channels 0 to {file.channels - 1}, and no channel {channel}")
            samples = _decode(file, path)[slice(None) if channel is None else [channel]]
            full_scale = _FULL_SCALE_OF_COARSE_CODINGS.get(file.subtype, _FULL_SCALE)
            flaws = (*_length_flaws(file, samples.shape[1]), *level_flaws(samples, full_scale))
            return Audio(samples, file.samplerate, flaws)
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise InputError(f"{path}: not readable as audio ({cause}); save it as WAV or FLAC") from None


def level_flaws(samples: np.ndarray, full_scale: float | None = _FULL_SCALE) -> list[Flaw]:
    """Non-finite, silent or clipped samples (channels, n). With no `full_scale`, any unit will do."""
    highest, lowest = samples.max(axis=1), samples.min(axis=1)
    if not np.isfinite([highest, lowest]).all():
        count = np.count_nonzero(~np.isfinite(samples))
        return [Flaw("non-finite", f"{count} of {samples.size} samples are NaN or infinite", fatal=True)]
    silent = highest <= lowest + (_SILENT_SPAN if full_scale else 0)
    if silent.all():
        return [Flaw("silent", "the level never changes", fatal=True)]
    if full_scale is None:
        return []
    flaws = []
    if silent.any():
        flaws.append(Flaw("silent-channel", f"nothing on channel {', '.join(map(str, np.flatnonzero(silent)))}"))
    if max(highest.max(), -lowest.min()) >= full_scale:
        count = np.count_nonzero((samples >= full_scale) | (samples <= -full_scale))
        flaws.append(Flaw("clipped", f"{count} of {samples.size} samples reach full scale"))
    return flaws


def _decode(file: soundfile.SoundFile, path: Path) -> np.ndarray:
    too_long = InputError(f"{path}: over {MOST_SAMPLES:,} samples, counting every channel; split it")
    if file.frames != _UNKNOWN_FRAMES and file.frames * file.channels > MOST_SAMPLES:
        raise too_long
    blocks = []
    while not blocks or len(blocks[-1]) == _BLOCK_FRAMES:
        if len(blocks) * _BLOCK_FRAMES * file.channels > MOST_SAMPLES:
            raise too_long
        block = np.full((min(_BLOCK_FRAMES, file.frames), file.channels), np.nan, np.float32)
        try:
            blocks.append(file.read(out=block))
        except soundfile.LibsndfileError:
            # The decoder stopped at a break, having filled the block up to there.
            blocks.append(block[: np.count_nonzero(~np.isnan(block[:, 0]))])
            break
    samples = np.empty((file.channels, sum(map(len, blocks))), np.float32)
    if not samples.size:
        raise InputError(f"{path}: holds no samples; the recording was cut off or never closed")
    return np.concatenate([block.T for block in blocks], axis=1, out=samples)


def _length_flaws(file: soundfile.SoundFile, frames_read: int) -> list[Flaw]:
    share = 1.0
    # An MP3 header only estimates the length.
    if file.frames != _UNKNOWN_FRAMES and file.format != "MP3":
        share = frames_read / file.frames
    for stated, present in _OVERSTATED_SIZE.findall(file.extra_info):
        if int(stated) not in _UNKNOWN_BYTES:
            share = min(share, int(present) / max(int(stated), 1))
    if share >= 1:
        return []
    seconds = frames_read / file.samplerate
    return [Flaw("truncated", f"breaks off after {seconds:.3f} s, {int(100 * share)}% of its stated length")]
