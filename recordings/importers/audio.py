"""Read one audio file at any rate, depth and channel count, and name what is wrong with it."""

import io
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from ...assets.files import check_file
from ...errors import InputError

AUDIO_SUFFIXES = (".wav", ".flac", ".aif", ".aiff", ".aifc", ".ogg", ".oga", ".opus", ".mp3", ".caf", ".w64", ".au")
# What phones and browsers record. libsndfile reads none of them, so they are named and not passed over.
UNREAD_AUDIO_SUFFIXES = (".m4a", ".aac", ".mp4", ".mov", ".3gp", ".amr", ".wma", ".webm")
MOST_SAMPLES = 1_000_000_000  # over all channels, before and after resampling

_SILENT_SPAN = 1e-4  # about three steps of 16-bit audio: what dither alone spans
_FULL_SCALE = 0.999
_FULL_SCALE_OF_COARSE_CODINGS = {"PCM_U8": 127 / 128, "PCM_S8": 127 / 128, "ULAW": 0.98, "ALAW": 0.98}
_BLOCK_FRAMES = 1 << 16
_SPARE_BYTES = 2300  # two MP3 frames and a short tag
_CONVERT = "ffmpeg -i FILE NEW.wav"
# libsndfile quietly shortens a cut WAV or AIFF file, and says so only in its log.
_OVERSTATED_SIZE = re.compile(r"^\s*(?:data|SSND|Riff size|riff|Data Size) +: (\d+) \(should be (\d+)\)", re.MULTILINE)
# Recorders that write to a pipe cannot know the length, and put about 2 or 4 GB in the header.
_UNKNOWN_BYTES = (range(0x7EFF0000, 0x80001000), range(0xFFFF0000, 2**32), range(2**62, 2**64))
# What may follow the sound: a chunk's name and size, or a tag after an MP3's last frames.
_CHUNK = re.compile(rb"\0?[\w ]{4}(.{4})", re.DOTALL)
_TAGS = (b"ID3", b"APETAGEX", b"LYRICSBEGIN")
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

    Their kinds are silent, silent-channel, clipped, over-scale, truncated and non-finite.
    Raises `InputError` for a file that is missing, is not audio, is empty or passes `MOST_SAMPLES`.
    """
    path = Path(path)
    check_file(path)
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream.fileno(), closefd=False) as file:
            if channel is not None and not 0 <= channel < file.channels:
                raise InputError(f"{path}: has channels 0 to {file.channels - 1}, and no channel {channel}")
            samples = _decode(file, path, slice(None) if channel is None else slice(channel, channel + 1))
            _check_all_read(file, stream.fileno(), path)
            if not samples.size:
                raise InputError(f"{path}: holds no samples; the recording was cut off or never closed")
            full_scale = _FULL_SCALE_OF_COARSE_CODINGS.get(file.subtype, _FULL_SCALE)
            levels = level_flaws(samples, full_scale, bounded=file.subtype not in ("FLOAT", "DOUBLE"))
            flaws = (*_length_flaws(file, samples.shape[1]), *levels)
            return Audio(samples, file.samplerate, flaws)
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise InputError(f"{path}: not readable as audio ({cause}); convert it: {_CONVERT}") from None


def write_wav(path: Path, samples: np.ndarray, sample_rate: int, subtype: str = "PCM_16") -> None:
    """Write one channel (n,). It goes through memory, as libsndfile calls a full disk only a "System error"."""
    content = io.BytesIO()
    soundfile.write(content, samples, sample_rate, subtype, format="WAV")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.getbuffer())


def level_flaws(samples: np.ndarray, full_scale: float | None = _FULL_SCALE, *, bounded: bool = True) -> list[Flaw]:
    """Non-finite, silent or clipped samples (channels, n). With no `full_scale`, any unit will do.

    Samples that are not `bounded`, as in a file of floats, can pass full scale unharmed.
    """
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
    peak = max(highest.max(), -lowest.min())
    if peak > 1 and not bounded:
        flaws.append(Flaw("over-scale", f"peaks at {peak:.4g}, where full scale is 1; the values are kept"))
    elif peak >= full_scale:
        count = np.count_nonzero((samples >= full_scale) | (samples <= -full_scale))
        flaws.append(Flaw("clipped", f"{count} of {samples.size} samples reach full scale"))
    return flaws


def _decode(file: soundfile.SoundFile, path: Path, channels: slice) -> np.ndarray:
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
    end = sum(map(len, blocks))
    samples = np.empty((blocks[0][:, channels].shape[1], end), np.float32)
    while blocks:  # each is freed as it is copied, so the recording is never held twice
        block = blocks.pop()
        samples[:, end - len(block) : end] = block[:, channels].T
        end -= len(block)
    return samples


def _check_all_read(file: soundfile.SoundFile, descriptor: int, path: Path) -> None:
    """libsndfile stops, and says nothing, at a length that a header understates or that it has to estimate."""
    if file.format not in ("WAV", "WAVEX", "MP3"):
        return
    size = os.fstat(descriptor).st_size
    unread = size - os.lseek(descriptor, 0, os.SEEK_CUR)
    following = os.read(descriptor, 1 << 16)
    is_chunk = (chunk := _CHUNK.match(following)) and int.from_bytes(chunk[1], "little") <= unread
    is_tag = any(tag in following[:_SPARE_BYTES] for tag in _TAGS)
    if unread > max(size / 100, _SPARE_BYTES) and any(following) and not (is_chunk or is_tag):
        cause, mend = "it was never closed", _CONVERT.replace("-i", "-ignore_length 1 -i")
        if file.format == "MP3":
            cause, mend = "its bit rate varies", _CONVERT
        raise InputError(f"{path}: {unread / size:.0%} of it lies past its stated end, as {cause}; mend it: {mend}")


def _length_flaws(file: soundfile.SoundFile, frames_read: int) -> list[Flaw]:
    share = 1.0
    # An MP3 header only estimates the length.
    if file.frames != _UNKNOWN_FRAMES and not file.subtype.startswith("MPEG"):
        share = frames_read / file.frames
    for stated, present in _OVERSTATED_SIZE.findall(file.extra_info):
        if not any(int(stated) in sizes for sizes in _UNKNOWN_BYTES):
            share = min(share, int(present) / max(int(stated), 1))
    if share >= 1:
        return []
    seconds = frames_read / file.samplerate
    return [Flaw("truncated", f"breaks off after {seconds:.3f} s, {int(100 * share)}% of its stated length")]
