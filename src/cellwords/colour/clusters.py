"""RSSFCA on any image."""

from cellwords.arrays import Array
from cellwords.clustering.fuzzy import fit_clusters
from cellwords.clustering.segmentation import Segmentation, segment
from cellwords.colour.settings import ColourSettings
from cellwords.images import as_rgb
from cellwords.stain.density import spread_sample


def rssfca(image: Array, n_clusters: int = 3, *, gamma: float = 0.2, filter_specks: bool = True) -> Segmentation:
    """Cluster an RGB image's colours by robust self-sparse fuzzy clustering.

    Parameters
    ----------
    image
        An RGB image.
    n_clusters
        From 2 to 12.
    gamma
        The weight of the regulariser. A larger one makes the memberships softer.
    filter_specks
        Whether specks of a few pixels join the cluster that surrounds them.

    Returns
    -------
    Segmentation
        Its `labels` have the darkest cluster as 0. Its `memberships` sum to 1 for each pixel.

    References
    ----------
    Jia, Lei, Du, Liu, Meng and Nandi, "Robust self-sparse fuzzy clustering for image segmentation", 2020.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.full((10, 10, 3), 240, np.uint8)
    >>> image[:, :5] = (90, 50, 20)
    >>> rssfca(image, 2).labels[0].tolist()
    [0, 0, 0, 0, 0, 1, 1, 1, 1, 1]
    """
    settings = ColourSettings(clusters=n_clusters, gamma=gamma)
    image = as_rgb(image)
    clusters = fit_clusters(spread_sample(image, 20_000), settings.clusters, settings.gamma)
    return segment(image, clusters, None if filter_specks else 0)
