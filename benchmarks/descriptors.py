"""The twelve descriptors against separate librosa calls, and an open-set query against 10,000 stored rows."""

import argparse
from functools import partial

import librosa
import numpy as np
from measuring import milliseconds
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from sonictap.perception.contents import DESCRIPTORS, EXPERIMENTS, ContentsRecognizer, descriptors, shake_features
from sonictap.perception.open_set.neighbours import KernelNeighbours
from sonictap.recordings import Signal
from sonictap.workflows.tasks._contents_twin import Shaker, status_plans


def separate_calls(sound: Signal, experiment: str) -> np.ndarray:
    """(12,). Tuning is fixed and the tonal centroid is from the STFT's chroma: librosa's defaults are slower."""
    settings, feature, rows = EXPERIMENTS[experiment], librosa.feature, []
    for y in sound.samples:
        plain = {"y": y, "hop_length": settings.hop}
        rated = plain | {"sr": sound.rate}
        mel = rated | {"n_mels": 64, "fmax": settings.highest_hz}
        chroma = feature.chroma_stft(**rated, tuning=0.0)
        values = (
            feature.rms(**plain),
            feature.spectral_centroid(**rated),
            feature.spectral_bandwidth(**rated),
            feature.spectral_contrast(**rated),
            feature.spectral_flatness(**plain),
            feature.spectral_rolloff(**rated, roll_percent=0.9),
            feature.zero_crossing_rate(**plain),
            feature.tempogram(onset_envelope=librosa.onset.onset_strength(**mel)),
            feature.poly_features(**rated, order=3),
            feature.mfcc(**mel),
            chroma,
            feature.tonnetz(chroma=chroma),
        )
        rows.append([np.mean(each) for each in values])
    return np.mean(rows, axis=0)


def time_descriptors(repeats: int) -> None:
    print(f"{'four channels':14} {'seconds':>8} {'librosa ms':>11} {'ours ms':>8} {'ratio':>6}  largest difference")
    for experiment, plan in status_plans(1).items():
        sound = next(Shaker().trials(plan[-1:], "benchmark")).sound
        theirs, ours = (partial(way, sound, experiment) for way in (separate_calls, descriptors))
        slow, fast, errors = milliseconds(theirs, repeats), milliseconds(ours, repeats), np.abs(ours() / theirs() - 1)
        print(
            f"{experiment:14} {sound.samples.shape[1] / sound.rate:8.2f} {slow:11.1f} {fast:8.1f} {slow / fast:6.1f}  "
            f"{errors.max():.1e} ({DESCRIPTORS[errors.argmax()]})"
        )


def time_queries(repeats: int, stored: int = 10_000) -> None:
    rows, labels = make_blobs(stored + 200, 36, centers=20, cluster_std=9, random_state=0)[:2]
    taught, asked = rows[:stored], rows[stored:]
    model = KernelNeighbours().fit(taught, labels[:stored])
    plain = KNeighborsClassifier(14).fit(taught, labels[:stored])
    scaled = ((rows - taught.mean(axis=0)) / taught.std(axis=0) * (model.gamma / 36) ** 0.5).astype(np.float32)
    matrix = np.vstack(
        [np.exp(-cdist(part, scaled[:stored], "sqeuclidean"), dtype=np.float32) for part in np.array_split(scaled, 20)]
    )
    exact = KNeighborsClassifier(14, algorithm="brute").fit(matrix[:stored], labels[:stored])
    print(f"\none query against {stored:,} rows of 36 values, in 20 overlapping Gaussian classes")
    for name, method, queries, count in (
        ("KernelNeighbours", model, asked, 40 * repeats),
        ("scikit-learn k-NN, no kernel", plain, asked, 10 * repeats),
        ("scikit-learn k-NN, whole kernel matrix", exact, matrix[stored:], repeats),
    ):
        print(f"{name:40} {milliseconds(partial(method.predict, queries[:1]), count):8.3f} ms")
    nearest, novelty = model.judge(asked)
    agreement = np.mean(nearest == exact.predict(matrix[stored:]).astype(str))
    correlation = np.corrcoef(novelty, exact.kneighbors(matrix[stored:])[0].mean(axis=1))[0, 1]
    print(f"against the whole matrix: {agreement:.1%} equal labels, novelties correlate {correlation:.3f}")


def time_shipped(repeats: int) -> None:
    sound = next(Shaker().trials(status_plans(1)["dice-number"][-1:], "benchmark")).sound
    model, row = ContentsRecognizer.load(), shake_features(sound)[None]
    print(
        f"\nshipped model: {milliseconds(partial(model.guess, sound), 5 * repeats):.1f} ms from a wrist shake's sound"
    )
    print(f"shipped model: {milliseconds(partial(model.predict, row), 40 * repeats):.3f} ms from its features")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer repeats")
    count = 2 if parser.parse_args().quick else 9
    with threadpool_limits(1):
        time_descriptors(count)
        time_queries(count)
        time_shipped(count)
