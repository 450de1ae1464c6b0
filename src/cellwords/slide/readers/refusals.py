"""The formats of slides that we know by name and cannot read, each with the way to convert it."""

CONVERT_WITH_QUPATH = "You can also open it in QuPath and save it with File › Export images › OME TIFF."

_BIO_FORMATS = "Open it in QuPath and save it with File › Export images › OME TIFF."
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
    ".szi": ("zipped Deep Zoom", _OWN_SOFTWARE),
    ".dzi": ("Deep Zoom", _OWN_SOFTWARE),
    ".afi": ("Aperio fluorescence", "Only bright-field slides can be analysed."),
    ".ndpis": ("Hamamatsu fluorescence", "Only bright-field slides can be analysed."),
    ".nd2": ("Nikon ND2", _BIO_FORMATS),
    ".lif": ("Leica LIF", _BIO_FORMATS),
    ".zvi": ("Zeiss ZVI", _BIO_FORMATS),
    ".lsm": ("Zeiss LSM", _BIO_FORMATS),
    ".oir": ("Olympus OIR", _BIO_FORMATS),
    ".oib": ("Olympus OIB", _BIO_FORMATS),
    ".ims": ("Imaris", _BIO_FORMATS),
    ".im3": ("Akoya IM3", _BIO_FORMATS),
    ".heic": ("HEIC", "Save it as PNG or TIFF."),
    ".ets": ("Olympus ETS", "Open the .vsi file beside its folder."),
}
