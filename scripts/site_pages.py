"""A hook for MkDocs that adds the pages which are not in docs/: the top-level files, and the two references."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from typer.main import get_command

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

Command = Any  # typer's versions differ in where they keep this class


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {name: (ROOT / source).read_text("utf-8") for source, name in FROM_OUTSIDE.items()}
    pages["reference/python.md"] = "\n\n".join(python_reference())
    pages["reference/commands.md"] = "\n\n".join(["# Commands", *command_reference(get_command(app), "cellwords")])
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
    yield "After `import cellwords as cw`, each name below is reached as the heading above it shows."
    submodules = [getattr(cellwords, name) for name in cellwords.__all__]
    for module in [cellwords, *(each for each in submodules if isinstance(each, ModuleType))]:
        yield f"## `{module.__name__.replace('cellwords', 'cw')}.NAME`"
        for name in sorted(module.__all__, key=str.casefold):
            if callable(exported := getattr(module, name)):
                yield f"::: {exported.__module__}.{exported.__qualname__}\n    options:\n      heading_level: 3"


def command_reference(command: Command, words: str) -> Iterator[str]:
    arguments = [option for option in command.params if option.param_type_name == "argument"]
    yield f"## `{' '.join([words, *(argument.name.upper() for argument in arguments)])}`"
    yield command.help or ""
    if rows := [option_row(option) for option in command.params if not getattr(option, "hidden", False)]:
        yield "\n".join(["| Argument or option | Meaning | Default |", "|---|---|---|", *rows])
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_reference(subcommand, f"{words} {name}")


def option_row(option: Command) -> str:
    spellings = [option.name.upper()] if option.param_type_name == "argument" else option.opts + option.secondary_opts
    meaning = " ".join((getattr(option, "help", None) or "").split()).replace("|", r"\|")
    if choices := getattr(option.type, "choices", None):
        meaning += f" One of: {', '.join(map(str, choices))}."
    default = "required" if option.required else "" if option.default in (None, False, "") else f"`{option.default}`"
    return f"| {', '.join(f'`{each}`' for each in spellings)} | {meaning} | {default} |"
