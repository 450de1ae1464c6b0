"""How far a DAB density is off if an embedded colour profile is ignored, and once it is applied.

Usage: python -m benchmarks.profiles IMAGE...

Each sRGB field of IHC, of about 0.25 µm pixels, is encoded in another RGB space, saved with that space's
profile, and opened again.
"""

import sys
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

import cellwords as cw
from benchmarks.measuring import print_row

D50, D65 = (0.3457, 0.3585), (0.3127, 0.3290)
SPACES = {  # the white, the primaries and the gamma
    "Adobe RGB": (D65, (0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 2.2),
    "ProPhoto": (D50, (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), 1.8),
    "Apple RGB": (D65, (0.625, 0.34, 0.28, 0.595, 0.155, 0.07), 1.8),
}
PIXEL_SIZE, SAME_NUCLEUS = 0.25, 8


def errors(image: np.ndarray, true: cw.IhcResult, profile: bytes, scratch: Path) -> list[float]:
    """The median error in the DAB density of the positive nuclei, with the profile ignored and applied."""
    srgb = imagecodecs.cms_profile("srgb")
    encoded = imagecodecs.cms_transform(image, srgb, profile, colorspace="rgb", outcolorspace="rgb", intent=1)
    Image.fromarray(encoded).save(scratch, icc_profile=profile)
    positive = true.table.query("`class` == 'positive'")
    medians = []
    for source in (encoded, scratch):
        found = cw.score_ihc(source, PIXEL_SIZE, cells="all").found
        distances, rows = found.tree.query(positive[["y", "x"]])
        ratios = found.columns["dab"][rows] / positive["dab"].to_numpy()
        medians.append(float(np.median(ratios[distances < SAME_NUCLEUS])) - 1)
    return medians


def main(paths: list[str]) -> None:
    images = [cw.open_slide(path).levels[0][:512, :512] for path in paths]
    scored = [(image, cw.score_ihc(image, PIXEL_SIZE, cells="all")) for image in images]
    fields = [(image, result) for image, result in scored if (result.table["class"] == "positive").any()]
    print_row(f"Median of {len(fields)} fields", "Ignored", "Applied", header=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, (white, primaries, gamma) in SPACES.items():
            profile = imagecodecs.cms_profile("rgb", whitepoint=white, primaries=primaries, gamma=gamma)
            medians = np.median([errors(*field, profile, Path(folder) / "field.tif") for field in fields], axis=0)
            print_row(name, *(f"{error:+.1%}" for error in medians))


if __name__ == "__main__":
    main(sys.argv[1:])
