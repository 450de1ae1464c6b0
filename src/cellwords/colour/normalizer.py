"""The public face of colour normalisation."""

import os
from typing import Any, Self

import numpy as np

from cellwords import suffixes
from cellwords.arrays import Array
from cellwords.colour.methods import Plan, make_plan, stretched_sample, stretching_for
from cellwords.colour.sampling import TARGET_PIXELS, sample_pixels, sample_windows
from cellwords.colour.settings import ColourSettings
from cellwords.colour.stretching import compute
from cellwords.colour.target import Target
from cellwords.formats.atomic import PathLike
from cellwords.formats.container import Contents, read_container, write_container
from cellwords.progress import Progress, silent
from cellwords.slide.base import Slide, pyramid
from cellwords.slide.opening import as_slide
from cellwords.slide.workers import Workers
from cellwords.stain.density import estimate_white


class Normalizer:
    """Gives H&E or H-DAB images the colours of a target.

    Parameters
    ----------
    method
        "ihc", "spcn", "macenko", "reinhard", "histogram", "khan" or "stress".
    **settings
        Any other field of `ColourSettings`, such as ``preset="paper"``.

    Examples
    --------
    >>> from skimage.data import immunohistochemistry
    >>> image = immunohistochemistry()
    >>> Normalizer("spcn").fit(image[:256]).transform(image[256:]).shape
    (256, 512, 3)
    """

    def __init__(self, method: str = "ihc", **settings: Any) -> None:
        self.settings = ColourSettings(**settings).updated(method=method)
        self.target: Target | None = None

    def fit(self, target: Any = None) -> Self:
        """Take the colours of an array, a slide, an image file or a saved target. None is the built-in reference."""
        self.target = None
        if isinstance(target, str | os.PathLike) and os.fspath(target).endswith(suffixes.TARGET):
            self.target = self.load(target).target
        elif target is not None:
            slide = as_slide(target)
            windows = sample_windows(slide)
            colours = sample_pixels(slide.levels[0], windows, TARGET_PIXELS)
            stretched, _ = stretched_sample(
                slide, stretching_for(self.settings, estimate_white(colours)), windows, TARGET_PIXELS
            )
            self.target = Target(colours[np.lexsort(colours.T)], stretched[np.lexsort(stretched.T)])
        return self

    def transform(self, image: Any, *, workers: int | None = None, progress: Progress = silent) -> Any:
        """An 8-bit RGB array for an array or a file. For a `Slide`, a slide that is normalised as it is read."""
        slide = as_slide(image)
        plan = self.plan(slide)
        if isinstance(image, Slide):
            return Slide(pyramid(slide, plan.normalised), slide.pixel_size, slide.pixel_size_source)
        return compute(plan.normalised(slide.levels[0]), Workers(workers), progress=progress)

    def plan(self, slide: Slide) -> Plan:
        """Estimate a slide's glass, stains and clusters, once for all of its tiles."""
        return make_plan(slide, self.target, self.settings)

    def contents(self) -> Contents:
        arrays = {"colours": self.target.colours, "stretched": self.target.stretched} if self.target else {}
        return Contents("colour target", {"settings": self.settings.model_dump()}, arrays)

    def save(self, path: PathLike) -> None:
        """Store the settings and the fitted target in one file, by custom `NAME.cwtarget`."""
        write_container(path, self.contents())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open what `save` stored."""
        with read_container(path, ["colour target"]) as (_, record, arrays):
            normalizer = cls(**record["settings"])
            normalizer.target = Target(arrays["colours"], arrays["stretched"]) if arrays else None
            return normalizer


def normalize(image: Any, target: Any = None, method: str = "ihc", **settings: Any) -> Array:
    """Normalise an RGB image to a target image, or to the built-in reference. See `Normalizer`."""
    return Normalizer(method, **settings).fit(target).transform(image)
