"""Find and score a generated array of 100 real cores, and compare each with the same core scored alone.

python -m benchmarks.microarray CORES_FOLDER
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

import cellwords as cw
from cellwords.arrays import Array
from cellwords.microarray.names import name_of
from cellwords.stain.density import estimate_white

CORE_PIXEL_SIZE, PIXEL_SIZE = 0.23, 0.5
SHAPE, PITCH, GLASS = (10, 11), 2000, 238
MISSING = "A1", "B7", "B8", "C11", "E5", "F1", "G6", "H2", "J10", "J11"
TILT, MOST_SHIFT = np.radians(4), 0.12  # the shift is in pitches


def read_core(path: Path) -> Array:
    """At the array's pixel size, and on its glass."""
    zoom = CORE_PIXEL_SIZE / PIXEL_SIZE
    core = cv2.resize(cv2.imread(str(path))[..., ::-1], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return np.clip(core * (GLASS / estimate_white(core[::4, ::4].reshape(-1, 3))), 0, 255).astype(np.uint8)


def lay_out(cores: list[Array]) -> tuple[Array, dict[str, int]]:
    """A tilted array with shifted and missing cores, and the index in `cores` of each that it has."""
    rng = np.random.default_rng(0)
    rotation = np.array([[np.cos(TILT), -np.sin(TILT)], [np.sin(TILT), np.cos(TILT)]])
    places = np.array([place for place in np.ndindex(SHAPE) if name_of(*place) not in MISSING])
    corners = (places + rng.uniform(-MOST_SHIFT, MOST_SHIFT, places.shape)) * PITCH @ rotation
    corners = np.rint(corners - corners.min(axis=0) + PITCH / 4).astype(int)
    image, chosen = np.full((*corners.max(axis=0) + PITCH, 3), GLASS, np.uint8), {}
    for place, (top, left) in zip(places, corners, strict=True):
        chosen[name_of(*place)] = index = rng.integers(len(cores))
        core = np.rot90(cores[index], rng.integers(4))
        image[top : top + len(core), left : left + len(core)] = core
    return image, chosen


def main(folder: Path) -> None:
    cores = [read_core(path) for path in sorted(folder.glob("*.jpg"))]
    alone = [cw.score_ihc(core, PIXEL_SIZE, "ki67").summary["ki67_index"] for core in cores]
    image, chosen = lay_out(cores)

    start = time.process_time()
    grid = cw.find_cores(image, PIXEL_SIZE)
    found = time.process_time()
    result = cw.score_ihc(image, PIXEL_SIZE, "ki67", regions=grid.regions())
    scored = time.process_time()
    indices = {row["region"]: row["ki67_index"] for row in result.region_summaries()}
    print(
        f"Seconds: finding {found - start:.0f}, scoring {scored - found:.0f}, rows {time.process_time() - scored:.0f}"
    )

    errors = [abs(indices[name] - alone[index]) for name, index in chosen.items() if indices.get(name) is not None]
    print(f"Of {len(chosen)} cores, {len(indices.keys() & chosen.keys())} are named, and {len(errors)} have an index.")
    print(f"Points from the core alone: mean {np.mean(errors):.1f}, most {max(errors):.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
