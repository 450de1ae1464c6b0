"""Work that would hold up the window, done beforehand on another thread."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

import numpy as np
from napari.layers import Labels, Shapes

import cellwords
from cellwords.analyses import all_analyses
from cellwords.plugin.overlays import label_colours
from cellwords.review.session import Review

_ARROWHEAD = np.array([(0, 0), (9, 4), (0, 8), (3, 4)], float)  # not convex, as a drawn outline is not


@cache
def warm_up() -> Future[None]:
    """Start loading and compiling what the first outline and the first run would otherwise wait for."""
    pool = ThreadPoolExecutor(1, "warm-up")
    compiled = pool.submit(_load_code)
    pool.shutdown(wait=False)
    return compiled


def _load_code() -> None:
    # After installing, napari compiles its code for shapes for about 15 s.
    Shapes([_ARROWHEAD, _ARROWHEAD[:2], _ARROWHEAD], shape_type=["polygon", "path", "path"])
    Labels(np.zeros((2, 2), np.uint8), colormap=label_colours({1: "black"}))
    for analysis in all_analyses():
        getattr(cellwords, analysis.function)  # which imports it


def prepared(review: Review) -> Review:
    """Work out now, on a worker's thread, what a review needs when it is first shown."""
    _ = review.result.summary, review.result.found.tree, review.guidance
    warm_up().result()
    return review
