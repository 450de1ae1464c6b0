"""The file names that the product knows. Light enough for napari to import at every start."""

PLAIN = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".jp2", ".j2k", ".jpx", ".jfif", ".avif", ".gif", ".ppm")
TIFF = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".qptiff")
OPENSLIDE = (".svs", ".ndpi", ".mrxs", ".dcm", ".scn", ".bif", ".vms", ".vmu", ".svslide")
OWN_READERS = (".czi", ".vsi")
VENDOR = OPENSLIDE + OWN_READERS
ZARR = (".zarr",)
IMAGES = PLAIN + TIFF + VENDOR + ZARR
TABLES = (".csv", ".tsv", ".txt")
JSON = (".geojson", ".json", ".geojson.gz", ".json.gz")
XML = (".xml", ".ndpa")
ANNOTATIONS = TABLES + JSON + XML
RESULT = ".cwresult"
REVIEW = ".cwreview"
MODEL = ".cellwords"
TARGET = ".cwtarget"


def suffix_of(file_name: str) -> str:
    """A file's suffix in lower case. That of a gzipped file has two parts.

    >>> suffix_of("Case 1.2.GeoJSON.gz"), suffix_of("a.ome.TIF"), suffix_of("notes")
    ('.geojson.gz', '.tif', '')
    """
    parts = file_name.lower().split(".")[1:]
    kept = 2 if parts[-1:] == ["gz"] else 1
    return "".join(f".{part}" for part in parts[-kept:])


def image_name(file_name: str) -> str:
    """A file's name without its suffix, `.ome` included."""
    stem = file_name.rpartition(".")[0] or file_name
    return stem[: -len(".ome")] if stem.lower().endswith(".ome") else stem


def scene_name(file_name: str, scene: int | None) -> str:
    """What the outputs of a file, or of one of its several scenes, are named after."""
    return image_name(file_name) if scene is None else f"{image_name(file_name)} scene {scene}"
