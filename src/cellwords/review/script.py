"""The console lines and the command that repeat a run."""

import shlex
import subprocess
import sys

from cellwords.analysis.result import AnyResult
from cellwords.records import Record
from cellwords.slide.regions import Regions


def as_script(result: AnyResult, model_path: str | None = None, image: str = "image") -> str:
    """Python that repeats the run, with the matching command in a comment. `image` is used if it had no file."""
    source, regions = result.source, result.tissue.regions
    options = {"pixel_size": source.pixel_size, **result.settings.non_default()}
    if model_path:
        options["model"] = model_path

    if source.path:
        image = f"cw.open_slide({source.path!r}, scene={source.scene})" if source.scene else repr(source.path)
    arguments = [image, *(f"{name}={value!r}" for name, value in options.items())]
    if regions != Regions():
        arguments.append(f"regions=cw.Regions.from_record({regions.to_record()!r})")
    lines = ["import cellwords as cw", f"result = cw.{result.analysis.function}({', '.join(arguments)})"]

    if source.path and regions == Regions():
        words = ["cellwords", result.analysis.command, source.path, *_as_flags(options), "--out", "results"]
        if all(word.isprintable() for word in words):
            lines.append(f"# {subprocess.list2cmdline(words) if sys.platform == 'win32' else shlex.join(words)}")
    return "\n".join(lines) + "\n"


def _as_flags(options: Record) -> list[str]:
    words = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}", str(value)]
    return words
