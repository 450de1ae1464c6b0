"""The public face of colour normalisation."""

import os
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from cellwords import suffixes
from cellwords.arrays import Array
from cellwords.colour.methods import make_plan, stretched_sample, stretching_for
from cellwords.colour.plan import Plan
from cellwords.colour.sampling import TARGET_PIXELS, survey_colours
from cellwords.colour.settings import ColourSettings
from cellwords.colour.stretching import compute
from cellwords.colour.target import Target
from cellwords.formats.atomic import PathLike
from cellwords.formats.container import Contents, read_container, write_container
from cellwords.progress import Progress, silent
from cellwords.slide.base import Slide, pyramid
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.slide.workers import Workers


class Normalizer:
    """Gives H&E or H-DAB images the colours of a target. Ink, dark borders, folds and pigment stay as they are.

    Parameters
    ----------
    method
        "ihc", "spcn", "macenko", "reinhard", "histogram", "khan" or "stress".
    **settings
        Any other field of `ColourSettings`, such as ``preset="paper"``.

    Attributes
    ----------
    settings : ColourSettings
    target : Target or None
        The colours that `fit` took. None stands for the built-in reference.

    References
    ----------
    "Color Normalization in Breast Cancer Immunohistochemistry Images Based on Sparse Stain Separation and
    Self-Sparse Fuzzy Clustering" describes the "ihc" method.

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

    def fit(self, target: ImageLike | None = None) -> Self:
        """Take a target's colours.

        Parameters
        ----------
        target
            An array, a slide, an image file or a saved target. None is the built-in reference.

        Returns
        -------
        Normalizer
            This normaliser.
        """
        self.target = None
        if isinstance(target, str | os.PathLike) and os.fspath(target).endswith(suffixes.TARGET):
            self.target = self.load(target).target
        elif target is not None:
            slide = as_slide(target)
            survey = survey_colours(slide, TARGET_PIXELS, self.settings.guarded, "hdab", Workers(), silent)
            stretched = stretched_sample(slide, stretching_for(self.settings, survey.white), survey, TARGET_PIXELS)
            self.target = Target(_sorted(survey.pixels), _sorted(stretched))
        return self

    @overload
    def transform(self, image: Slide, *, workers: int | None = None, progress: Progress = silent) -> Slide: ...
    @overload
    def transform(
        self, image: ArrayLike | PathLike, *, workers: int | None = None, progress: Progress = silent
    ) -> Array: ...
    def transform(self, image: ImageLike, *, workers: int | None = None, progress: Progress = silent) -> Slide | Array:
        """Normalise an image.

        Parameters
        ----------
        image
            An RGB array, an image file or a `Slide`.
        workers
            The number of threads. By default there is one for each core.
        progress
            Called with (stage, done, total). It cancels the work by raising `Cancelled`.

        Returns
        -------
        ndarray or Slide
            An 8-bit RGB array for an array or a file. For a `Slide`, a slide that is normalised as it is read.
        """
        slide = as_slide(image)
        plan = self.plan(slide, workers=workers, progress=progress)
        if isinstance(image, Slide):
            return slide.with_levels(pyramid(slide, plan.normalised))
        return compute(plan.normalised(slide.levels[0]), Workers(workers), progress)

    def plan(self, slide: Slide, *, workers: int | None = None, progress: Progress = silent) -> Plan:
        """Map a slide's artefacts and estimate its glass, stains and clusters, once for all of its tiles."""
        return make_plan(slide, self.target, self.settings, Workers(workers), progress)

    def contents(self) -> Contents:
        """What `save` stores."""
        arrays = {"colours": self.target.colours, "stretched": self.target.stretched} if self.target else {}
        return Contents("colour target", {"settings": self.settings.model_dump()}, arrays)

    def save(self, path: PathLike) -> None:
        """Store the settings and the fitted target in one file, by custom `NAME.cwtarget`.

        Parameters
        ----------
        path
            The file to write.
        """
        write_container(path, self.contents())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open what `save` stored.

        Parameters
        ----------
        path
            The file to read.

        Returns
        -------
        Normalizer
            With the stored settings and target.
        """
        with read_container(path, ["colour target"]) as (_, record, arrays):
            normalizer = cls(**record["settings"])
            normalizer.target = Target(arrays["colours"], arrays["stretched"]) if arrays else None
            return normalizer


def _sorted(colours: Array) -> Array:
    return colours[np.lexsort(colours.T)]


def normalize(
    image: ArrayLike | PathLike, target: ImageLike | None = None, method: str = "ihc", **settings: Any
) -> Array:
    """Give an RGB image the colours of a target. To normalise many, fit a `Normalizer` once.

    Parameters
    ----------
    image
        An RGB array or an image file.
    target
        An array, a slide, an image file or a saved target. None is the built-in reference.
    method
        "ihc", "spcn", "macenko", "reinhard", "histogram", "khan" or "stress".
    **settings
        Any other field of `ColourSettings`.

    Returns
    -------
    ndarray
        An 8-bit RGB image of the same size.
    """
    return Normalizer(method, **settings).fit(target).transform(image)
