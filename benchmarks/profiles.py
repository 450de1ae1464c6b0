"""How far a DAB density is off if an embedded colour profile is ignored, and once it is applied.

Usage: python -m benchmarks.profiles IMAGE...

Each sRGB field of IHC is encoded in another RGB space, saved with that space's profile, and opened again.
"""

import sys
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

import cellwords as cw
from benchmarks.measuring import print_row
from cellwords.stain.density import DAB, HAEMATOXYLIN, estimate_white, optical_density

D50, D65 = (0.3457, 0.3585), (0.3127, 0.3290)
SPACES = {  # the white, the primaries and the gamma
    "Adobe RGB": (D65, (0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 2.2),
    "ProPhoto": (D50, (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), 1.8),
    "Apple RGB": (D65, (0.625, 0.34, 0.28, 0.595, 0.155, 0.07), 1.8),
}
BROWN_FROM = 0.2


def dab(image: np.ndarray) -> np.ndarray:
    pixels = image.reshape(-1, 3)
    return optical_density(pixels, estimate_white(pixels)) @ np.linalg.pinv([HAEMATOXYLIN, DAB])[:, 1]


def errors(image: np.ndarray, profile: bytes, scratch: Path) -> list[float]:
    """Of the brown pixels' mean density, with the profile ignored and applied."""
    srgb = imagecodecs.cms_profile("srgb")
    encoded = imagecodecs.cms_transform(image, srgb, profile, colorspace="rgb", outcolorspace="rgb", intent=1)
    Image.fromarray(encoded).save(scratch, icc_profile=profile)
    true = dab(image)
    is_brown = true > BROWN_FROM
    return [
        dab(read)[is_brown].mean() / true[is_brown].mean() - 1 for read in (encoded, cw.open_slide(scratch).levels[0])
    ]


def main(paths: list[str]) -> None:
    images = [cw.open_slide(path).levels[0][:512, :512] for path in paths]
    print_row(f"Median of {len(images)} fields", "Ignored", "Applied", header=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, (white, primaries, gamma) in SPACES.items():
            profile = imagecodecs.cms_profile("rgb", whitepoint=white, primaries=primaries, gamma=gamma)
            medians = np.median([errors(image, profile, Path(folder) / "field.tif") for image in images], axis=0)
            print_row(name, *(f"{error:+.1%}" for error in medians))


if __name__ == "__main__":
    main(sys.argv[1:])
