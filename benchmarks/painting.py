"""Paint to teach beside a random forest on scikit-image's multiscale features.

python -m benchmarks.painting ENDONUKE_FOLDER
"""

import sys
import time
from pathlib import Path

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score

import cellwords as cw
from benchmarks.measuring import print_row
from benchmarks.strokes import CLASSES, PIXEL_SIZE, Mosaic, mosaics, paint
from cellwords.arrays import Array

STROKES, REPEATS = 10, 3


def by_words(image: Array, painted: Array) -> Array:
    teacher = cw.Teacher(image, PIXEL_SIZE, workers=1)
    teacher.fit({name: np.argwhere(painted == number) for number, name in enumerate(CLASSES, start=1)})
    mapped = teacher.map()
    return mapped.classes.repeat(int(mapped.step), axis=0).repeat(int(mapped.step), axis=1)


def by_forest(image: Array, painted: Array) -> Array:
    """As in scikit-image's example of trainable segmentation, with the classes balanced."""
    features = multiscale_basic_features(image, channel_axis=-1, edges=False, sigma_min=1, sigma_max=16, workers=1)
    forest = RandomForestClassifier(50, max_depth=10, max_samples=0.05, class_weight="balanced", random_state=0)
    forest.fit(features[painted > 0], painted[painted > 0])
    return forest.predict(features.reshape(-1, features.shape[-1])).reshape(painted.shape)


def accuracy(mosaic: Mosaic, painted: Array, mapped: Array) -> float:
    """Balanced, over the nuclei that were not painted. One on what the map takes for glass is wrong."""
    is_unpainted = painted[tuple(mosaic.points.T)] == 0
    truth = np.searchsorted(CLASSES, mosaic.classes[is_unpainted]) + 1
    called = mapped[tuple(mosaic.points[is_unpainted].T)]
    return float(balanced_accuracy_score(truth, np.where(called > 0, called, len(CLASSES) + 1 - truth)))


def main(folder: Path) -> None:
    trials = [
        (mosaic, paint(mosaic, STROKES, np.random.default_rng(seed)))
        for mosaic in mosaics(folder, "test")
        for seed in range(REPEATS)
    ]
    by_words(trials[0][0].image, trials[0][1])  # loads the network and the kernels
    print_row("Method", f"Balanced accuracy of {len(trials)} trials", "Worst", "Processor seconds", header=True)
    for name, method in (("Paint to teach", by_words), ("Random forest", by_forest)):
        start = time.process_time()
        scores = [accuracy(mosaic, painted, method(mosaic.image, painted)) for mosaic, painted in trials]
        seconds = (time.process_time() - start) / len(trials)
        print_row(name, f"{np.mean(scores):.3f}", f"{min(scores):.3f}", f"{seconds:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
