"""A hook for MkDocs that adds the pages which are not in docs/: the top-level files, and the two references."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from rich.text import Text
from typer.main import get_command
from typer.testing import CliRunner

import cellwords
from cellwords.cli.main import app

ROOT = Path(__file__).resolve().parent.parent
FROM_OUTSIDE = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "contributing.md",
    "CHANGELOG.md": "changelog.md",
    "LICENSE": "licence.md",
    "CITATION.cff": "CITATION.cff",
    "src/cellwords/models/TERMS.md": "model-terms.md",
}
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {name: (ROOT / source).read_text("utf-8") for source, name in FROM_OUTSIDE.items()}
    pages["reference/python.md"] = "\n\n".join(python_reference())
    pages["reference/commands.md"] = "\n\n".join(["# Commands", *command_reference(get_command(app), [])])
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Links are written to work in the repository. Point them at the same pages on the site."""
    name = page.file.src_uri
    source = next((source for source, moved in FROM_OUTSIDE.items() if moved == name), f"docs/{name}")

    def on_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        return posixpath.relpath(FROM_OUTSIDE.get(target, target.removeprefix("docs/")), posixpath.dirname(name) or ".")

    return RELATIVE_LINK.sub(on_site, markdown)


def python_reference() -> Iterator[str]:
    yield "# Python"
    yield "These are the public names, after `import cellwords as cw`. [Console and API](../api.md) has examples."
    submodules = [getattr(cellwords, name) for name in cellwords.__all__]
    for module in [cellwords, *(each for each in submodules if isinstance(each, ModuleType))]:
        yield f"## `{module.__name__.replace('cellwords', 'cw')}`"
        for name in sorted(module.__all__, key=str.casefold):
            if callable(exported := getattr(module, name)):
                yield f"::: {exported.__module__}.{exported.__qualname__}\n    options:\n      heading_level: 3"


def command_reference(command: object, words: list[str]) -> Iterator[str]:
    shown = CliRunner().invoke(app, [*words, "--help"], prog_name="cellwords", env={"COLUMNS": "90"})
    lines = Text.from_ansi(shown.output).plain.strip("\n").splitlines()
    yield f"## `{' '.join(['cellwords', *words])}`"
    yield "\n".join(["```text", *map(str.rstrip, lines), "```"])
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_reference(subcommand, [*words, name])
