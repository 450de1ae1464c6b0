"""Small files in the formats of scanners, written from the formats' own descriptions."""

import struct
from itertools import product

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
from pydicom.dataset import Dataset, FileMetaDataset

from cellwords.slide.window import tiles

QUARTER_MICRON = {"resolution": (40_000, 40_000), "resolutionunit": "CENTIMETER"}
LABEL = np.full((300, 400, 3), (255, 0, 255), np.uint8)


def reduced(image, step, pad_to=1):
    level = cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return np.pad(level, ((0, -level.shape[0] % pad_to), (0, -level.shape[1] % pad_to), (0, 0)), constant_values=245)


def save_dicom(path, image, pixel_size, series="2.25.1", role="VOLUME", tile=128):
    whole = reduced(image, 1, tile)
    frames = whole.reshape(-1, tile, whole.shape[1] // tile, tile, 3).swapaxes(1, 2).reshape(-1, tile, tile, 3)
    file, measures, shared = Dataset(), Dataset(), Dataset()
    measures.PixelSpacing = [f"{pixel_size / 1000:.6f}"] * 2
    shared.PixelMeasuresSequence = [measures]
    file.update(
        {
            "ImageType": ["ORIGINAL", "PRIMARY", role, "NONE"],
            "SOPClassUID": pydicom.uid.VLWholeSlideMicroscopyImageStorage,
            "SOPInstanceUID": pydicom.uid.generate_uid(entropy_srcs=[str(path)]),
            "SeriesInstanceUID": series,
            "DimensionOrganizationType": "TILED_FULL",
            "SamplesPerPixel": 3,
            "PhotometricInterpretation": "RGB",
            "PlanarConfiguration": 0,
            "NumberOfFrames": len(frames),
            "Rows": tile,
            "Columns": tile,
            "BitsAllocated": 8,
            "BitsStored": 8,
            "HighBit": 7,
            "PixelRepresentation": 0,
            "TotalPixelMatrixRows": image.shape[0],
            "TotalPixelMatrixColumns": image.shape[1],
            "TotalPixelMatrixFocalPlanes": 1,
            "SharedFunctionalGroupsSequence": [shared],
            "PixelData": frames.tobytes(),
        }
    )
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


def save_leica(path, image, corner):
    """A scan of 0.25 µm pixels whose (row, column) corner lies inside a larger slide."""
    (height, width), (top, left) = np.multiply(image.shape[:2], 250), np.multiply(corner, 250)
    pixels = f'sizeX="{image.shape[1]}" sizeY="{image.shape[0]}"'
    xml = f"""<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
    <collection sizeX="{width + 2 * left}" sizeY="{height + 2 * top}"><image>
    <pixels {pixels}><dimension {pixels} r="0" ifd="0"/></pixels>
    <view sizeX="{width}" sizeY="{height}" offsetX="{left}" offsetY="{top}"/>
    <scanSettings><objectiveSettings><objective>40</objective></objectiveSettings>
    <illuminationSettings><illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings>
    </image></collection></scn>"""
    tifffile.imwrite(path, image, tile=(128, 128), description=xml, metadata=None, **QUARTER_MICRON)
    return path


def save_qptiff(path, planes):
    """One RGB plane for bright-field, or a grey one for each dye."""

    def write(pixels, image_type, **options):
        xml = (
            f"<PerkinElmer-QPI-ImageDescription><ImageType>{image_type}</ImageType></PerkinElmer-QPI-ImageDescription>"
        )
        file.write(pixels, description=xml, software="PerkinElmer-QPI", metadata=None, **options)

    with tifffile.TiffWriter(path) as file:
        for plane in planes:
            write(plane, "FullResolution", tile=(128, 128), **QUARTER_MICRON)
        write(LABEL[:40, :50], "Thumbnail", subfiletype=1)
        for plane in planes:
            write(plane[::2, ::2], "ReducedResolution", tile=(128, 128), subfiletype=1)
        write(LABEL.repeat(3, 0).repeat(3, 1), "Overview", subfiletype=1)
        write(LABEL, "Label", subfiletype=1)
    return path


def save_czi(path, scenes, steps=(1,), tile=700):
    """Each scene is an RGB image of 0.25 µm pixels, or a list of grey channels. White tiles are left out."""
    content, entries = bytearray(32 + 512), []
    for number, scene in enumerate(scenes):
        planes = scene if isinstance(scene, list) else [scene[..., ::-1]]
        for (channel, plane), step in product(enumerate(planes), steps):
            for mosaic, window in enumerate(tiles(plane.shape, tile * step)):
                if (plane[window.slices] != 255).any():
                    places = {"C": channel, "S": number} | ({"M": mosaic} if step == 1 else {})
                    on_stage = window.moved(501, -3001 + 2000 * number)
                    entry, subblock = _czi_subblock(plane[window.slices], on_stage, step, places, len(content))
                    entries.append(entry)
                    content += subblock
    names = ("DAPI", "AF488", "AF555") if len(planes) > 1 else ("TL Brightfield",)
    channels = "".join(f'<Channel Name="{name}"/>' for name in names)
    scaling = "".join(f'<Distance Id="{axis}"><Value>2.5e-07</Value></Distance>' for axis in "XY")
    xml = (
        f"<ImageDocument><Metadata><Information><Image><Dimensions><Channels>{channels}</Channels></Dimensions></Image>"
        f"</Information><Scaling><Items>{scaling}</Items></Scaling></Metadata></ImageDocument>"
    ).encode()
    metadata = _czi_segment("ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    directory = _czi_segment("ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    header = struct.pack("<ii40xiqqiq432x", 1, 0, 0, len(content) + len(metadata), len(content), 0, 0)
    content[: 32 + 512] = _czi_segment("ZISRAWFILE", header)
    path.write_bytes(content + metadata + directory)
    return path


def _czi_subblock(pixels, window, step, places, position):
    """Its entry in the directory, and its segment."""
    rows, columns = (-(-side // step) for side in window.shape)
    stored = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
    axes = [("X", window.left, window.shape[1], columns), ("Y", window.top, window.shape[0], rows)]
    axes += [(axis, place, 1, 1) for axis, place in places.items()]
    pixel_type = {(2, 1): 0, (3, 1): 3, (3, 2): 4}[pixels.ndim, pixels.itemsize]  # Gray8, Bgr24 and Bgr48
    entry = struct.pack("<2siqiiB5xi", b"DV", pixel_type, position, 0, 0, 2 * (step > 1), len(axes))
    entry += b"".join(struct.pack("<4siifi", axis.encode(), start, size, 0, kept) for axis, start, size, kept in axes)
    head = (struct.pack("<iiq", 0, 0, stored.nbytes) + entry).ljust(256, b"\0")
    return entry, _czi_segment("ZISRAWSUBBLOCK", head + stored.tobytes())


def _czi_segment(kind, data):
    padded = data + bytes(-len(data) % 32)
    return struct.pack("<16sqq", kind.encode(), len(padded), len(data)) + padded


def save_vsi(path, stacks):
    """Each stack is a name, an RGB image and its pixel size. The tiles go in a folder beside the file."""
    volumes = []
    for number, (name, image, pixel_size) in enumerate(stacks, 1):
        _save_ets(path.with_name(f"_{path.stem}_") / f"stack{number}" / "frame_t.ets", image)
        boundary = _vsi_field(2053, 259, struct.pack("<4i", 0, 0, *image.shape[1::-1]))
        external = _vsi_volume(2018, [boundary, _vsi_field(20005, 5, struct.pack("<i", 1))])
        properties = [
            _vsi_field(2030, 8192, name.encode("utf-16-le") + bytes(2)),
            _vsi_field(2074, 5, struct.pack("<i", name == "Overview")),
            _vsi_field(2019, 260, struct.pack("<2d", pixel_size, pixel_size)),
            _vsi_field(2020, 8192, "10^-6m^1\0".encode("utf-16-le")),
        ]
        volumes.append(_vsi_volume(2001, [_vsi_volume(2002, [external]), _vsi_volume(2005, properties)]))
    metadata = _vsi_block([_vsi_volume(2000, volumes)])
    metadata += bytes(len(metadata) % 2)
    preview = {256: 8, 257: 8, 258: 8, 259: 1, 262: 1, 273: 8, 277: 1, 278: 8, 279: 64}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in preview.items())
    path.write_bytes(struct.pack("<2sHI", b"II", 42, 8 + len(metadata)) + metadata + b"\x09\0" + entries + bytes(4))
    return path


def _vsi_field(tag, value_type, data):
    return value_type, tag, data


def _vsi_volume(tag, fields):
    return 0x10000001, tag, _vsi_block(fields)


def _vsi_block(fields):
    block = struct.pack("<HHIqII", 24, 21321, 0, 24, len(fields), 0)
    for number, (value_type, tag, data) in enumerate(fields, 1):
        following = 0 if number == len(fields) else len(block) + 16 + len(data)
        block += struct.pack("<iiiI", value_type, tag, following, len(data)) + data
    return block


def _save_ets(path, image, tile=256):
    body, index = b"", []
    for level in range(3):
        whole = reduced(image, 2**level, tile)
        for row, column in np.ndindex(whole.shape[0] // tile, whole.shape[1] // tile):
            jpeg = imagecodecs.jpeg8_encode(whole[row * tile :, column * tile :][:tile, :tile].copy(), level=98)
            index.append(struct.pack("<4x4iqI4x", column, row, 0, level, 292 + len(body), len(jpeg)))
            body += jpeg
    header = struct.pack("<4sIIIQI4xQI20x", b"SIS", 64, 2, 4, 64, 228, 292 + len(body), len(index))
    tiles = struct.pack("<4s9I108xII72x", b"ETS", 0, 2, 3, 4, 2, 98, tile, tile, 1, 0, 1)
    path.parent.mkdir(parents=True)
    path.write_bytes(header + tiles + body + b"".join(index))
