"""Small files in the formats of scanners, written from the formats' own descriptions."""

import struct

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
from pydicom.dataset import Dataset, FileMetaDataset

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


def save_czi(path, scenes):
    """By Zeiss's own library. Each scene is an RGB image of 0.25 µm pixels, or a list of grey channels."""
    from pylibCZIrw import czi

    with czi.create_czi(str(path), compression_options="zstd0:ExplicitLevel=1") as file:
        for number, scene in enumerate(scenes):
            planes = [plane[..., None] for plane in scene] if isinstance(scene, list) else [scene[..., ::-1]]
            for channel, plane in enumerate(planes):
                where = (-3000 + 2000 * number, 500)
                file.write(np.ascontiguousarray(plane), location=where, scene=number, plane={"C": channel})
        names = {0: "DAPI", 1: "AF488", 2: "AF555"} if len(planes) > 1 else {0: "TL Brightfield"}
        file.write_metadata(channel_names=names, scale_x=0.25e-6, scale_y=0.25e-6)
    return path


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
