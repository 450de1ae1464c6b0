"""What the two kinds of model share: one versioned file, an identity, and a shipped default."""

from abc import ABC, abstractmethod
from functools import cache, cached_property
from importlib.resources import as_file, files
from typing import Any, ClassVar, Self

from cellwords.analysis.source import ModelIdentity
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.container import Contents, read_container, write_container


class StoredModel(ABC):
    KIND: ClassVar[str]
    SHIPPED: ClassVar[str]
    name: str

    @abstractmethod
    def contents(self) -> Contents: ...

    @classmethod
    @abstractmethod
    def from_contents(cls, contents: Contents) -> Self: ...

    @abstractmethod
    def _encoder(self) -> str:
        """Equal for models whose features mean the same."""

    @cached_property
    def identity(self) -> ModelIdentity:
        return ModelIdentity(self.name, self.contents().digest(), self._encoder())

    def save(self, path: PathLike) -> None:
        write_container(path, self.contents())

    @classmethod
    def of(cls, model: Any) -> Self:
        """A model, the one in a file, or for None the shipped one."""
        if isinstance(model, cls):
            return model
        if model is None:
            return _shipped(cls)
        if isinstance(model, StoredModel):
            raise CellwordsError(f"This is a {model.KIND}, where a {cls.KIND} is needed.")
        with read_container(model, [cls.KIND]) as contents:
            return cls.from_contents(contents)


@cache
def _shipped(kind: Any) -> Any:
    with as_file(files("cellwords") / "models" / kind.SHIPPED) as path:
        return kind.of(path)
