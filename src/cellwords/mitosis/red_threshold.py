"""The paper preset's threshold on the red channel, chosen on labelled images."""

from collections.abc import Sequence

import numpy as np

from cellwords.errors import CellwordsError
from cellwords.metrics.detection import pair_points
from cellwords.mitosis.examples import USUAL_NAMES, MarkedImage, Vocabulary, cells_and_regions
from cellwords.mitosis.paper_features import PaperFeatures, blurred_red, dark_regions
from cellwords.mitosis.result import MitosisResult
from cellwords.mitosis.scan import Scan
from cellwords.progress import Progress, quietly, silent, track
from cellwords.slide.opening import as_slide
from cellwords.slide.window import Window

_THRESHOLDS = range(40, 171, 10)
_MOST_IMAGES, _MOST_WINDOWS, _WINDOW_SIDE = 60, 8, 512
_RECALL_GIVEN_UP = 0.02


def choose_red_threshold(
    images: Sequence[MarkedImage], vocabulary: Vocabulary = USUAL_NAMES, progress: Progress = silent
) -> int:
    """The FROC's knee: within 2 points of the best recall, the fewest candidates that leave some negatives."""
    hits, candidates, labelled = np.zeros(len(_THRESHOLDS)), np.zeros(len(_THRESHOLDS)), 0
    extractor = PaperFeatures(threshold=0)
    match_radius = MitosisResult.SAME_CELL_UM / extractor.SPACING
    for marked in track(images[:: len(images) // _MOST_IMAGES + 1], "Choosing the candidates' threshold", progress):
        slide = as_slide(marked.image, marked.pixel_size)
        cells, _ = cells_and_regions(marked.annotations, slide)
        scan = Scan.of(slide, extractor, progress=quietly(progress))
        mitoses = scan.survey.grid.from_source(cells.points[vocabulary.counts(cells.labels)])
        corners = np.unique(mitoses // _WINDOW_SIDE * _WINDOW_SIDE, axis=0)
        for corner in corners[:_MOST_WINDOWS].tolist():
            window = Window(0, 0, _WINDOW_SIDE, _WINDOW_SIDE).moved(*corner)
            tile, inside = scan.survey.read(window, extractor.MARGIN)
            red = blurred_red(extractor.standardise(tile, scan.fit), inside)
            wanted = mitoses[window.contains(mitoses)]
            labelled += len(wanted)
            for number, threshold in enumerate(_THRESHOLDS):
                found = dark_regions(red, threshold) + window.grown(extractor.MARGIN).origin
                hits[number] += len(pair_points(wanted, found, match_radius)[0])
                candidates[number] += window.contains(found).sum()
    if not labelled:
        raise CellwordsError("Too few labels to learn from: no mitosis is marked.")
    shortfall = np.maximum(hits.max() - _RECALL_GIVEN_UP * labelled - hits, 0)
    lacks_negatives = candidates < 2 * labelled
    return _THRESHOLDS[np.lexsort((candidates, lacks_negatives, shortfall))[0]]
