"""Plots, as RGB arrays."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cellwords.arrays import Array
from cellwords.metrics.detection import Curve
from cellwords.records import Record

_BLUE, _ORANGE = "#0072B2", "#D55E00"


def _rendered(figure: Figure) -> Array:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()


def training_curves(history: Record) -> Array:
    """The cost in each round, and the accuracy on examples that were not trained on."""
    figure = Figure((8, 3), layout="constrained")
    cost, accuracy = figure.subplots(1, 2)
    cost.plot(np.arange(len(history["costs"])) + 1, history["costs"], color=_BLUE)
    cost.set(xlabel="Round", ylabel="Cost")
    cost.xaxis.set_major_locator(MaxNLocator(integer=True))
    if scores := history["validation_scores"]:
        accuracy.plot(np.arange(len(scores)) + 1, scores, color=_ORANGE)
        accuracy.set(xlabel="Round", ylabel="Validation F1, mean of the classes")
        accuracy.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        measured = {name: history[f"f1_{name}"] for name in ("before", "after") if f"f1_{name}" in history}
        accuracy.bar(list(measured), list(measured.values()), color=_ORANGE)
        accuracy.set(ylabel="Cross-validated F1", ylim=(0, 1), title="" if measured else "Needs labels of both kinds")
    return _rendered(figure)


def detection_curves(curve: Curve, area: float, threshold: float) -> Array:
    """FROC and precision against recall, with the working point marked."""
    figure, rates = Figure((9, 3.6), layout="constrained"), curve.rates()
    false_alarms, at = (curve.found - curve.hits) / max(area, 1e-9), np.flatnonzero(curve.thresholds >= threshold)[-1:]
    froc, precision = figure.subplots(1, 2)
    for axes, x, y in ((froc, false_alarms, rates["recall"]), (precision, rates["recall"], rates["precision"])):
        axes.plot(x, y, color=_BLUE)
        axes.plot(x[at], y[at], "o", color=_ORANGE, label=f"threshold {threshold:.2f}")
        axes.grid(alpha=0.3)
    froc.set(xlabel="False alarms per mm²", ylabel="Recall", title="FROC", xlim=(0, 30), ylim=(0, 1.02))
    precision.set(xlabel="Recall", ylabel="Precision", title="Precision and recall", xlim=(0, 1), ylim=(0, 1.02))
    precision.legend(loc="lower left")
    return _rendered(figure)
