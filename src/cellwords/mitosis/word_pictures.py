"""A picture of a model's words."""

import cv2
import numpy as np

from cellwords.analysis.pictures import cell_picture, montage
from cellwords.arrays import Array
from cellwords.mitosis.classes import CLASSES
from cellwords.mitosis.explanation import word_examples
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.paper_features import PATCH, PaperFeatures
from cellwords.mitosis.result import MitosisResult
from cellwords.slide.base import Slide


def words_picture(model: MitosisModel, slide: Slide | None = None, result: MitosisResult | None = None) -> Array:
    """The words in their class's frame: blue-ratio ones as they are, others by the cell that uses each most."""
    if isinstance(model.extractor, PaperFeatures):
        greys = [
            cv2.normalize(atom.reshape(PATCH, PATCH), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
            for atom in model.words.atoms
        ]
        pictures = [cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB) for grey in greys]
    else:
        assert slide is not None and result is not None
        unused = np.full((PATCH, PATCH, 3), 230, np.uint8)
        pictures = [cell_picture(slide, at[0], PATCH) if len(at) else unused for at in word_examples(result, model, 1)]
    colours = [tuple(bytes.fromhex(CLASSES.colour_of(name)[1:])) for name in model.classes]
    framed = [
        cv2.copyMakeBorder(picture, 3, 3, 3, 3, cv2.BORDER_CONSTANT, value=colours[owner])
        for picture, owner in zip(pictures, model.words.owner, strict=True)
    ]
    return montage(framed, 10 if len(framed) > 40 else 8)
