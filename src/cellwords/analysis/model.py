"""What all models share: one versioned file, an identity, and a shipped default."""

from abc import ABC, abstractmethod
from functools import cache, cached_property
from importlib.resources import as_file, files
from typing import Any, ClassVar, Self

from cellwords.analysis.source import ModelIdentity
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.container import read_container, write_container
from cellwords.formats.contents import Contents


class StoredModel(ABC):
    FORMAT: ClassVar[str]  # the name of its stored format
    SHIPPED: ClassVar[str]  # the default model's file in `cellwords/models`
    name: str

    @abstractmethod
    def contents(self) -> Contents: ...

    @classmethod
    @abstractmethod
    def from_contents(cls, contents: Contents) -> Self: ...

    @abstractmethod
    def _encoder(self) -> str:
        """Equal for models whose features mean the same."""

    def _method(self) -> str:
        """The name of the way in which it works, where its analysis has several."""
        return ""

    @cached_property
    def identity(self) -> ModelIdentity:
        return ModelIdentity(self.name, self.contents().digest(), self._encoder(), self._method())

    def save(self, path: PathLike) -> None:
        """Store the model in one file, which `load_model` and `--model` take."""
        write_container(path, self.contents())

    @classmethod
    def of(cls, model: StoredModel | PathLike | None) -> Self:
        """A model, the one in a file, or for None the shipped one."""
        if isinstance(model, cls):
            return model
        if model is None:
            return _shipped(cls)
        if isinstance(model, StoredModel):
            raise CellwordsError(f"This is a {model.FORMAT}, where a {cls.FORMAT} is needed.")
        with read_container(model, [cls.FORMAT]) as contents:
            return cls.from_contents(contents)


@cache
def _shipped(model_class: type[StoredModel]) -> Any:
    with as_file(files("cellwords") / "models" / model_class.SHIPPED) as path:
        return model_class.of(path)
