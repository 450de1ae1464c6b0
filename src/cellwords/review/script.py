"""The console lines and the command that repeat a run."""

import shlex
import subprocess
import sys
from typing import Any

from cellwords.analysis.result import Result


def as_script(result: Result[Any], model_path: str | None = None, image: str = "image") -> str:
    """Python that repeats the run, with the matching command in a comment. `image` is used if it had no file."""
    function, command = result.analysis.function, result.analysis.command
    source, regions = result.source, result.tissue.regions.to_record()
    options = {
        "pixel_size": source.pixel_size,
        **result.settings.non_default(),
        **({"model": model_path} if model_path else {}),
    }
    arguments = [repr(source.path) if source.path else image, *(f"{name}={value!r}" for name, value in options.items())]
    if any(regions.values()):
        arguments.append(f"regions=cw.Regions.from_record({regions!r})")
    lines = ["import cellwords as cw", f"result = cw.{function}({', '.join(arguments)})"]
    if source.path and not any(regions.values()):
        flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
        words = ["cellwords", command, source.path, *flags, "--out", "results"]
        if all(word.isprintable() for word in words):
            lines.append(f"# {subprocess.list2cmdline(words) if sys.platform == 'win32' else shlex.join(words)}")
    return "\n".join(lines) + "\n"
