"""The colours that images are normalised to."""

from dataclasses import dataclass, field
from functools import cached_property

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.stain.density import estimate_white
from cellwords.stain.model import StainModel, Stains, recognise_stains, stained_densities


@dataclass(frozen=True)
class Target:
    """Samples of a target's colours, as they are and after STRESS. Sorted, so that they hold no picture."""

    colours: Array
    stretched: Array
    models: dict[object, StainModel] = field(default_factory=dict, compare=False)  # fits that have been made

    def __post_init__(self) -> None:
        stained = stained_densities(self.colours, estimate_white(self.colours), "hdab")
        if len(stained) < max(20, 0.02 * len(self.colours)):
            raise CellwordsError("The target is blank: it has too little stained tissue to take colours from.")

    @cached_property
    def stains(self) -> Stains | None:
        return recognise_stains(self.colours, estimate_white(self.colours))
