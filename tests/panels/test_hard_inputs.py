"""The command and the panels take images in as the API does."""

import numpy as np
import pandas as pd
import pytest
import tifffile

import cellwords as cw
from tests.helpers import glass, tinted

FIELD = cw.samples.synthetic_ihc((160, 224))
RGB, COUNT = FIELD.image, len(FIELD.points)
# Each image, and its number of nuclei or a word of its message.
CASES = {
    "alpha": (np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)]), COUNT),
    "uint16": (RGB.astype(np.uint16) * 257, COUNT),
    "float": (RGB / 255, COUNT),
    "channels first": (np.moveaxis(RGB, -1, 0), COUNT),
    "padded": (np.pad(RGB, ((0, 160), (0, 0), (0, 0))), COUNT),
    "cast": (tinted(RGB, (1, 0.98, 0.85)), COUNT),
    "glass": (glass(), 0),
    "black": (np.zeros_like(RGB), 0),
    "one pixel": (RGB[:1, :1], 0),
    "12 bits": (RGB.astype(np.uint16) * 16, "range"),
    "grey": (RGB[..., 0], "greyscale"),
    "stack": (np.stack([RGB] * 5), "stack"),
    "nan": (np.where(RGB.min() == RGB, np.nan, RGB / 255), "NaN"),
}


def test_through_the_command(tmp_path, command):
    for name, (image, _) in CASES.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", image, photometric="rgb" if image.ndim > 2 else None)
    command("score", tmp_path, "--pixel-size", 0.5, "--out", tmp_path / "out", status=1)
    summary = pd.read_csv(tmp_path / "out" / "ihc-summary.csv", index_col="name", keep_default_na=False, dtype=str)
    for name, (_, expected) in CASES.items():
        assert (
            expected in summary["error"][name]
            if isinstance(expected, str)
            else summary["nuclei"][name] == str(expected)
        ), name


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_through_the_panel(viewer, user):
    panel = user.open("IHC")
    for name, (image, expected) in CASES.items():
        viewer.layers.clear()
        viewer.add_image(image, rgb=image.shape[-1] in (3, 4), metadata={"pixel_size": 0.5})
        panel.tabs.setCurrentIndex(0)
        user.press(panel.run_button, panel)
        if isinstance(expected, str):
            assert expected in panel.runner.message.text(), name
        else:
            assert f"Counted: {expected} tumour" in panel.figures.text(), (name, panel.runner.message.text())
