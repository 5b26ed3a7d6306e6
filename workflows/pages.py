"""Self-contained HTML pages: templates with escaping on, and pictures and sounds as data addresses."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import soundfile
from matplotlib.figure import Figure
from PIL import Image

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def write_page(path: Path, template: str, **values: Any) -> Path:
    """Fill a template that extends `page.html`, which needs a `title`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_TEMPLATES.get_template(template).render(**values), encoding="utf-8")
    return path


def figure_address(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="jpeg", pil_kwargs={"quality": 88})
    return _data_address("image/jpeg", buffer)


def image_address(pixels: np.ndarray) -> str:
    """(h, w, 3) uint8."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format="jpeg", quality=90)
    return _data_address("image/jpeg", buffer)


def sound_address(samples: np.ndarray, sample_rate: int) -> str:
    """One channel (n,), brought to a comfortable level for listening."""
    buffer = io.BytesIO()
    soundfile.write(buffer, 0.8 * samples / max(np.abs(samples).max(), 1e-9), sample_rate, format="WAV")
    return _data_address("audio/wav", buffer)


def sound_picture_address(samples: np.ndarray, sample_rate: int) -> str:
    """The waveform of one channel (n,) at its true level, above its spectrogram."""
    figure = Figure(figsize=(4.4, 3.0), dpi=90)
    figure.subplots_adjust(left=0.16, right=0.98, top=0.97, bottom=0.15, hspace=0.08)
    wave, spectrum = figure.subplots(2, sharex=True, height_ratios=(1, 2))
    wave.plot(np.arange(len(samples)) / sample_rate, samples, linewidth=0.6)
    wave.set_ylabel("level")
    window = min(512, len(samples) // 2)
    # The faint noise keeps the logarithm of digital silence finite.
    dithered = samples + np.random.default_rng(0).normal(0, 1e-9, len(samples))
    spectrum.specgram(dithered, NFFT=window, noverlap=window // 2, Fs=sample_rate, cmap="magma", vmin=-130)
    spectrum.yaxis.set_major_formatter(lambda hertz, _: f"{hertz / 1000:g}")
    spectrum.set(xlabel="s", ylabel="kHz", xlim=(0, len(samples) / sample_rate))
    return figure_address(figure)


def _data_address(media_type: str, content: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content.getvalue()).decode()}"
