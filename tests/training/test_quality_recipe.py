"""A short run of the quality map's recipe on generated fields. It needs the `training` extra."""

import cv2
import numpy as np
import pytest

import cellwords as cw
from benchmarks import artefacts
from cellwords.networks.runtime import run
from cellwords.slide.opening import as_slide

pytest.importorskip("torch", reason="the recipe needs the training extra")
pytest.importorskip("timm", reason="the recipe needs the training extra")

from training import nuclei_fields, quality, quality_overlays, quality_scale

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_the_recipe_makes_networks_that_see_pen_scale_and_chromogen(he, ihc, tmp_path):
    rng = np.random.default_rng(0)
    crops = quality_overlays.sound_crops(nuclei_fields.generated_fields(2, cw.NucleusModel.of(None), rng), 20, rng)
    he_case, ihc_case = (quality_scale.pyramids(as_slide(field.image, field.pixel_size), rng) for field in (he, ihc))
    quality.fit([crops], [he_case], [ihc_case], (150, 150, 100), tmp_path, tmp_path, seed=0)

    def outputs(name, image, zoom):
        image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        return run((tmp_path / name).read_bytes(), image[None])[0][0]

    inked = artefacts.pen(artefacts.PENS["green"], ihc.image, 0.5, 1)
    assert outputs("overlays.onnx", inked, 0.5)[0].max() > outputs("overlays.onnx", ihc.image, 0.5)[0].max() + 1
    assert outputs("scale.onnx", ihc.image, 1) > outputs("scale.onnx", ihc.image, 0.25) + 0.5
    red = artefacts.with_chromogen(ihc.image, artefacts.CHROMOGENS["Fast Red"])
    assert outputs("chromogen.onnx", red, 0.5) > outputs("chromogen.onnx", he.image, 0.25) + 1
