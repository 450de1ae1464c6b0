"""The file names that the product knows. Light enough for napari to import at every start."""

PLAIN = (".png", ".jpg", ".jpeg", ".bmp", ".webp")
TIFF = (".tif", ".tiff", ".btf")
VENDOR = (".svs", ".ndpi", ".mrxs", ".dcm", ".scn", ".bif", ".vms", ".svslide")
ZARR = (".zarr",)
IMAGES = PLAIN + TIFF + VENDOR + ZARR
TABLES = (".csv", ".tsv", ".txt")
ANNOTATIONS = (*TABLES, ".geojson", ".json", ".xml")
RESULT = ".cwresult"
REVIEW = ".cwreview"
MODEL = ".cellwords"
TARGET = ".cwtarget"


def image_name(file_name: str) -> str:
    """A file's name without its suffix, `.ome` included."""
    stem = file_name.rpartition(".")[0] or file_name
    return stem[:-4] if stem.lower().endswith(".ome") else stem
