"""Images and files that several tests make."""

import json

import numpy as np
import pandas as pd
import tifffile
from PIL import Image
from scipy.spatial import KDTree

from cellwords import Slide
from cellwords.stain.density import DAB, HAEMATOXYLIN, transmit

ANY_SLIDE = Slide([np.zeros((1, 1, 3), np.uint8)])  # for files whose coordinates do not depend on it


def stained(haematoxylin, dab, white=(244, 244, 244)):
    density = np.asarray(haematoxylin)[..., None] * HAEMATOXYLIN + np.asarray(dab)[..., None] * DAB
    return transmit(density, np.array(white, float))


def tinted(image, gains):
    return np.clip(np.rint(image * np.array(gains)), 0, 255).astype(np.uint8)


def glass(shape=(300, 400), colour=238, seed=0):
    noise = np.random.default_rng(seed).normal(0, 1.5, (*shape, 3))
    return np.clip(np.rint(noise + colour), 0, 255).astype(np.uint8)


def beside_glass(image):
    return np.hstack([image, glass((len(image), 128), 244)])


def warmth(image):
    """Red less blue: positive for brown, negative for blue."""
    return image[..., 0].astype(float) - image[..., 2]


def at(image, points):
    return image[tuple(np.rint(points).astype(int).T)]


def share_found(truth, found, radius):
    return np.mean(KDTree(found).query(truth)[0] < radius)


def in_order(points):
    return points[np.lexsort(np.round(points, 1).T)]


def save_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)
    return path


def save_labelled(folder, name, field):
    save_image(folder / f"{name}.png", field.image)
    table = pd.DataFrame({"x": field.points[:, 1], "y": field.points[:, 0], "class": field.classes})
    table.to_csv(folder / f"{name}.csv", index=False)


def save_slide(path, image, pixel_size):
    """A pyramidal OME-TIFF."""
    tiled = {"tile": (256, 256), "photometric": "rgb"}
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(image, subifds=2, metadata={"PhysicalSizeX": pixel_size, "PhysicalSizeY": pixel_size}, **tiled)
        for step in (4, 16):
            file.write(np.asarray(Image.fromarray(image).reduce(step)), subfiletype=1, **tiled)
    return path


def drawn(class_name, left, top, right, bottom, **properties):
    """A rectangle as QuPath exports it."""
    ring = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
    properties |= {"objectType": "annotation"} | ({"classification": {"name": class_name}} if class_name else {})
    return {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}, "properties": properties}


def save_geojson(path, *features):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8")
    return path
