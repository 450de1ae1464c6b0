"""What an intricate outline costs beside a square.

Usage: python -m benchmarks.outlines
"""

import resource
from functools import partial

import numpy as np
import shapely

import cellwords as cw
from benchmarks.measuring import print_row, processor_seconds

VERTICES = 200_000


def jagged_ring() -> shapely.Polygon:
    """Like an outline that was traced from a mask."""
    angles = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)
    steps = np.arange(VERTICES) // 2 % 2
    radii = 850 + 40 * np.sin(50 * angles) + 3 * steps
    return shapely.Polygon(1000 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))


def score(image: np.ndarray, area: shapely.Geometry) -> object:
    regions = cw.Regions.choose([cw.Region(area, class_name="Tumor")])
    return cw.score_ihc(image, 0.5, regions=regions, workers=1).summary


def main() -> None:
    field = cw.samples.synthetic_ihc((500, 500)).image
    score(field, shapely.box(0, 0, 400, 400))  # loads the model
    image = np.tile(field, (4, 4, 1))
    areas = {"A square": shapely.box(250, 250, 1750, 1750), f"An outline of {VERTICES:,} vertices": jagged_ring()}
    print_row("Scoring 0.6 mm² of IHC in", "Seconds", "Peak MB of the process", header=True)
    for name, area in areas.items():
        seconds = processor_seconds(partial(score, image, area))
        print_row(name, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)  # Linux counts kB


if __name__ == "__main__":
    main()
