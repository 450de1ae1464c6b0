"""Set-up shared by `scripts/demo` and `scripts/test`. It needs only the standard library."""

import ctypes.util
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_UV = ROOT / ".venv-uv"
DEBIAN_PACKAGES = (
    "xvfb xauth libgl1 libgl1-mesa-dri libglx-mesa0 libegl1 libdbus-1-3 libglib2.0-0 libxkbcommon-x11-0 libxcb-icccm4 "
    "libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-xinerama0 libxcb-xfixes0 libxcb-shape0 "
    "libxcb-cursor0 libfontconfig1 fonts-dejavu-core"
)
QT_LIBRARIES = "GL EGL GLX_mesa dbus-1 glib-2.0 fontconfig xkbcommon-x11 xcb-cursor xcb-icccm xcb-keysyms xcb-shape"


def python_with(name: str, *requirements: str) -> Path:
    """The Python of an environment in the checkout that has these requirements, made or updated if need be."""
    folder = ROOT / name
    record, wanted = folder / "installed.txt", " ".join(requirements) + (ROOT / "pyproject.toml").read_text("utf-8")
    if not record.exists() or record.read_text("utf-8") != wanted:
        print(f"Installing {' '.join(requirements)} into {name}. This takes a few minutes the first time.", flush=True)
        # uv finds or downloads the Python that `.python-version` names, whichever one runs this script.
        venv.create(_UV, with_pip=True)
        _run_module(_UV, "pip", "install", "--quiet", "--upgrade", "uv")
        _run_module(_UV, "uv", "venv", "--quiet", "--system-certs", "--clear", "--seed", name)
        _run_module(folder, "pip", "install", "--quiet", *requirements)
        record.write_text(wanted, "utf-8")
    return _python_of(folder)


def _python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _run_module(environment: Path, *words: str) -> None:
    subprocess.run([_python_of(environment), "-m", *words], cwd=ROOT, check=True)


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def install_qt_libraries(*, xvfb: bool) -> None:
    """On Linux, install the libraries that Qt needs, and Xvfb if asked, where they are missing."""
    if sys.platform != "linux":
        return
    missing = [f"lib{name}" for name in QT_LIBRARIES.split() if not ctypes.util.find_library(name)]
    missing += [program for program in ("xvfb-run", "xauth") if xvfb and not shutil.which(program)]
    if not missing:
        return
    if not shutil.which("apt-get"):
        sys.exit(f"Install {', '.join(missing)} first. On Debian the packages are: {DEBIAN_PACKAGES}")
    print(f"Missing: {', '.join(missing)}. Installing with apt-get: {DEBIAN_PACKAGES}", flush=True)
    apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-y", *DEBIAN_PACKAGES.split()], check=True)
