"""The formats of slides that we know by name and cannot read, each with the way to convert it."""

from cellwords.errors import CellwordsError

CONVERT_WITH_QUPATH = "To convert it, open it in QuPath and choose File › Export images › OME TIFF."

_OWN_SOFTWARE = "Export it as SVS, DICOM or tiled TIFF from the scanner's own software."

UNREADABLE = {
    ".isyntax": ("Philips iSyntax", "Export it as TIFF or DICOM from Philips's software, or use isyntax2raw."),
    ".i2syntax": ("Philips iSyntax", "Export it as TIFF or DICOM from Philips's software."),
    ".kfb": ("KFBIO", _OWN_SOFTWARE),
    ".sdpc": ("Sqray SDPC", _OWN_SOFTWARE),
    ".mds": ("Motic", _OWN_SOFTWARE),
    ".mdsx": ("Motic", _OWN_SOFTWARE),
    ".tmap": ("UNIC TMAP", _OWN_SOFTWARE),
    ".rts": ("Omnyx", _OWN_SOFTWARE),
    ".vmic": ("PreciPoint", _OWN_SOFTWARE),
    ".vsf": ("VMscope", _OWN_SOFTWARE),
    ".avs": ("Argos", _OWN_SOFTWARE),
    ".tron": ("InteMedic TRON", _OWN_SOFTWARE),
    ".csp": ("CSP", _OWN_SOFTWARE),
    ".ibl": ("IBL", _OWN_SOFTWARE),
    ".zyp": ("ZYP", _OWN_SOFTWARE),
    ".szi": ("zipped Deep Zoom", _OWN_SOFTWARE),
    ".dzi": ("Deep Zoom", _OWN_SOFTWARE),
    ".afi": ("Aperio fluorescence", "Only bright-field slides can be analysed."),
    ".ndpis": ("Hamamatsu fluorescence", "Only bright-field slides can be analysed."),
    ".nd2": ("Nikon ND2", CONVERT_WITH_QUPATH),
    ".lif": ("Leica LIF", CONVERT_WITH_QUPATH),
    ".zvi": ("Zeiss ZVI", CONVERT_WITH_QUPATH),
    ".lsm": ("Zeiss LSM", CONVERT_WITH_QUPATH),
    ".oir": ("Olympus OIR", CONVERT_WITH_QUPATH),
    ".oib": ("Olympus OIB", CONVERT_WITH_QUPATH),
    ".ims": ("Imaris", CONVERT_WITH_QUPATH),
    ".im3": ("Akoya IM3", CONVERT_WITH_QUPATH),
    ".heic": ("HEIC", "Save it as PNG or TIFF."),
    ".heif": ("HEIF", "Save it as PNG or TIFF."),
    ".jxl": ("JPEG XL", "Save it as PNG or TIFF."),
    ".zip": ("zip", "If it holds slides, unzip it."),
    ".ozx": ("zipped OME-Zarr", "Unzip it into a folder whose name ends in .zarr."),
    ".ets": ("Olympus ETS", "Open the .vsi file beside its folder."),
}


def needs_extra(format_name: str, extra: str) -> CellwordsError:
    return CellwordsError(
        f"{format_name} needs a library that is not installed: install napari-cellwords again with the `{extra}` "
        f"extra. {CONVERT_WITH_QUPATH}"
    )
