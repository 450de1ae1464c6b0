"""The base of every settings model. One model drives a form, a command's options and the saved record."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from cellwords.errors import CellwordsError
from cellwords.records import Record


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            causes = (": ".join([*map(str, e["loc"]), e["msg"].removeprefix("Value error, ")]) for e in error.errors())
            raise CellwordsError(f"Bad setting. {'; '.join(causes)}.") from None

    def updated(self, **changes: Any) -> Self:
        """A checked copy with some values changed."""
        return type(self)(**{**self.model_dump(), **changes})

    def non_default(self) -> Record:
        """The values that are not the defaults."""
        return self.model_dump(exclude_defaults=True)
