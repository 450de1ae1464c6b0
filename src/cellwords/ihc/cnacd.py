"""CNACD, the IHC paper's classing of given nuclei by their colour."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cellwords.arrays import Array
from cellwords.formats.reading import check_inside
from cellwords.images import as_rgb
from cellwords.stain.density import STANDARD_VECTORS, optical_density
from cellwords.stain.separation import amounts_of, macenko_vectors

_GREY = np.array([0.299, 0.587, 0.114])


def cnacd(image: ArrayLike, points: ArrayLike, radius: int = 0) -> Array:
    """Whether the nucleus at each (row, column) is positive.

    As published, the stain vectors are Macenko's of the nuclei's own pixels, and a nucleus is
    positive if its DAB alone looks at least as dark as its haematoxylin alone. So it needs nuclei of
    both kinds.

    Parameters
    ----------
    image : array_like
        RGB, of haematoxylin and DAB.
    points : array_like of shape (n, 2)
        The (row, column) of each nucleus.
    radius : int, default 0
        In pixels. The mean colour of that neighbourhood replaces the pixel.

    Returns
    -------
    ndarray of bool
        True for each positive nucleus.

    Examples
    --------
    >>> image = np.array([[[70, 80, 160], [130, 80, 40]]], np.uint8)
    >>> cnacd(image, [(0, 0), (0, 1)]).tolist()
    [False, True]
    """
    image, points = as_rgb(image), np.asarray(points, float).reshape(-1, 2)
    check_inside(points, image.shape[:2], "the image")
    if not len(points):
        return np.empty(0, bool)
    rows, columns = np.clip(np.rint(points), 0, np.subtract(image.shape[:2], 1)).astype(int).T
    density = optical_density(cv2.blur(image, (2 * radius + 1,) * 2)[rows, columns])
    vectors = macenko_vectors(density)
    standard = STANDARD_VECTORS["hdab"]
    vectors = vectors[np.argsort(vectors @ (standard[1] - standard[0]))]
    grey = 10 ** -(amounts_of(density, vectors, 0.1 / np.log(10))[..., None] * vectors) @ _GREY
    return grey[:, 1] <= grey[:, 0]
