"""Random views of an example, in which nothing but the cell itself tells whether it is a mitosis.

Most hospitals supply only mitoses. So each cell may take another case's colours, another place's
surroundings and another scanner's optics, or else a network learns that an unfamiliar look means mitosis.
"""

import cv2
import numpy as np
from scipy.linalg import sqrtm

from cellwords.arrays import Array
from cellwords.stain.density import EOSIN, HAEMATOXYLIN, density_table, look_up, unit
from training.common import random_warp, warp
from training.mitosis_mining import STORED_SIDE, STORED_SPACING, Pool
from training.mitosis_sources import PATCHES, Origin

ZOOM = 0.2
TRANSPLANTED, NEIGHBOURS_TRANSPLANTED, KEPT_RADII_UM = 0.5, 0.9, (6.5, 9.5)
MIRRORED, MIRROR_DISTANCES_UM = 0.15, (4.0, 11.0)
RECOLOURED, BADLY_LIT, COARSENED, COMPRESSED = 0.55, 0.12, 0.35, 0.4
COARSE_PIXELS_UM, COARSE_COMPRESSED = (0.4, 0.58), 0.8
FOREIGN_DONOR = 0.7  # the share of recoloured cells whose new surroundings are of the other case too
MIDDLE_DENSITY = 0.5  # which a change of contrast leaves as it is
PALETTE_CROPS = 12
PALETTE_RIDGE = 3e-3  # keeps a case's noise from being stretched into colour

_DENSITY = np.minimum(density_table(250.0), 1.8)
_STAINS = np.stack([HAEMATOXYLIN, EOSIN, unit(np.cross(HAEMATOXYLIN, EOSIN))])
_UNMIXING = np.linalg.inv(_STAINS)


class Viewer:
    """Draws views of `side` pixels, at `spacing` µm, from the `rows` of a pool."""

    def __init__(self, pool: Pool, rows: Array, side: int, spacing: float, rng: np.random.Generator) -> None:
        self.crops, self.side, self.spacing, self.rng = pool.crops, side, spacing, rng
        self.case = pool.table["case"].to_numpy()
        # Their scar and fat lend no surroundings, since a cell that lies in those is seldom a mitosis.
        self.benign_cases = set(self.case[pool.table["origin"] == Origin.BENIGN_SLIDE])
        self.is_neighbour = (pool.table["origin"].isin(PATCHES) & ~pool.table["positive"]).to_numpy()
        self.of_case = {case: rows[own] for case, own in pool.table.iloc[rows].groupby("case").indices.items()}
        self.palette = {case: self._palette(own) for case, own in self.of_case.items()}
        self.unpalette = {case: np.linalg.inv(palette) for case, palette in self.palette.items()}
        self.cases_by_origin = (
            pool.table.iloc[rows].groupby("origin")["case"].agg(lambda cases: sorted(set(cases))).tolist()
        )
        axis = (np.arange(side, dtype=np.float32) - (side - 1) / 2) * spacing
        self.radius = np.hypot(axis[:, None], axis)
        self.noise = rng.standard_normal((4 * side, side, 3), np.float32)

    def view(self, row: int, shift_um: Array) -> Array:
        """A view in which the cell lies (down, across) from the middle."""
        rng, own_case = self.rng, self.case[row]
        shown_as = self._any_case() if rng.random() < RECOLOURED else own_case
        density = self._density(row, shift_um, shown_as)
        if rng.random() < (NEIGHBOURS_TRANSPLANTED if self.is_neighbour[row] else TRANSPLANTED):
            is_foreign = rng.random() < FOREIGN_DONOR and shown_as not in self.benign_cases
            donor = rng.choice(self.of_case[shown_as if is_foreign else own_case])
            kept_radius = rng.uniform(*KEPT_RADII_UM) + np.hypot(*shift_um) / 2
            kept = np.clip((kept_radius - self.radius) / 2 + 0.5, 0, 1).astype(np.float32)
            density = cv2.blendLinear(density, self._density(donor, np.zeros(2), shown_as), kept, 1 - kept)
        return self._rescanned(self._restained(density))

    def _any_case(self) -> str:
        cases = self.cases_by_origin[self.rng.integers(len(self.cases_by_origin))]
        return cases[self.rng.integers(len(cases))]

    def _density(self, row: int, shift_um: Array, shown_as: str) -> Array:
        recolouring = self.unpalette[self.case[row]] @ self.palette[shown_as]
        return cv2.transform(look_up(self._turned(row, shift_um), _DENSITY), recolouring.T)

    def _turned(self, row: int, shift_um: Array) -> Array:
        crop = self.crops[row]
        if self.rng.random() < MIRRORED:  # as at the edge of a patch or a field
            crop = crop[: STORED_SIDE // 2 + round(self.rng.uniform(*MIRROR_DISTANCES_UM) / STORED_SPACING)]
        scale = STORED_SPACING / self.spacing
        crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        middle = (STORED_SIDE / 2 + 0.5) * scale - 0.5
        matrix = random_warp(np.full(2, middle), self.side, ZOOM, self.rng)
        matrix[:, 2] -= matrix[:, :2] @ (shift_um[::-1] / self.spacing)
        return warp(crop, matrix, self.side)

    def _palette(self, rows: Array) -> Array:
        """The square root of the second moments of a case's densities."""
        crops = self.crops[np.sort(self.rng.choice(rows, min(len(rows), PALETTE_CROPS), replace=False))]
        density = look_up(crops[:, ::4, ::4], _DENSITY).reshape(-1, 3)
        density = density[density.min(axis=1) < _DENSITY.max()]  # not black padding
        return np.real(sqrtm(density.T @ density / len(density) + PALETTE_RIDGE * np.eye(3)))

    def _restained(self, density: Array) -> Array:
        """The light that passes, after a change of the stains' hues and amounts, the contrast and the lamp."""
        rng = self.rng
        amounts = np.exp(rng.uniform(-0.25, 0.25, (3, 1)) + rng.uniform(-0.35, 0.3))
        mixing = _UNMIXING @ (amounts * (_STAINS + rng.normal(0, 0.04, (3, 3))))
        contrast = np.exp(rng.uniform(-0.25, 0.2))
        density = cv2.exp(cv2.log(np.maximum(density, 1e-3) / MIDDLE_DENSITY) * float(contrast)) * MIDDLE_DENSITY
        lamp = rng.normal(0, 0.015, 3) + rng.uniform(-0.02, 0.05)
        if rng.random() < BADLY_LIT:
            lamp += rng.normal(0, 0.03, 3) + rng.uniform(0, 0.12)
        density = cv2.transform(density, np.column_stack([mixing.T, lamp]))
        return cv2.exp(np.float32(-np.log(10)) * density) * np.float32(250)

    def _rescanned(self, light: Array) -> Array:
        rng = self.rng
        blurred = cv2.GaussianBlur(light, (5, 5), rng.uniform(0.2, 0.45) / self.spacing)
        blur = rng.uniform(-1.3, 0.8)  # a negative share sharpens
        light = cv2.addWeighted(light, 1 - blur, blurred, blur, 0)
        light += self.noise[rng.integers(3 * self.side) :][: self.side] * np.float32(rng.uniform(0, 4))
        image = np.clip(light, 0, 255).astype(np.uint8)
        if rng.random() < COARSENED:
            return self._at_20x(image)
        return self._compressed(image) if rng.random() < COMPRESSED else image

    def _at_20x(self, image: Array) -> Array:
        """As a coarser scanner stores it. Only benign slides are that coarse, so the look must not mean benign."""
        side = round(self.side * min(self.spacing / self.rng.uniform(*COARSE_PIXELS_UM), 1))
        coarse = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
        if self.rng.random() < COARSE_COMPRESSED:
            coarse = self._compressed(coarse)
        return cv2.resize(coarse, image.shape[:2])

    def _compressed(self, image: Array) -> Array:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(self.rng.integers(65, 96))
        return cv2.imdecode(cv2.imencode(".jpg", image[..., ::-1], quality)[1], cv2.IMREAD_COLOR)[..., ::-1]
