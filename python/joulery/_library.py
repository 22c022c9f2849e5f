"""Finds the installed joulery, and loads libjoulery from it."""

import ctypes
import functools
import os
import shutil
import warnings
from pathlib import Path
from typing import Optional, Union


class Error(RuntimeError):
    """joulery is not installed, or its meter failed."""


def _library_path(folder: Path) -> Optional[Path]:
    found = [*folder.glob("lib*/libjoulery.so.0"), *folder.glob("lib/*/libjoulery.so.0")]
    return found[0] if found else None


def prefix() -> Path:
    """The installed tree: the one that runs this process, else the one on the PATH."""
    command = shutil.which("joulery")
    for folder in (
        os.environ.get("JOULERY_PREFIX"),
        command and Path(command).resolve().parents[1],
    ):
        if folder and _library_path(Path(folder)):
            return Path(folder)
    raise Error("joulery is not installed: put its bin folder on PATH, or set JOULERY_PREFIX")


@functools.lru_cache(maxsize=None)
def load() -> ctypes.CDLL:
    # PyDLL holds the GIL during a call, and these calls are too short to be worth releasing it.
    loaded = ctypes.PyDLL(str(_library_path(prefix())))
    loaded.joulery_work.argtypes = [ctypes.c_double]
    loaded.joulery_energy_j.restype = ctypes.c_double
    return loaded


# The library while a meter listens. Without one, regions need no installed joulery.
attached: Optional[ctypes.CDLL] = None
if os.environ.get("JOULERY_PROBES"):
    try:
        attached = load()
    except (Error, OSError) as error:  # as in a container that has the variable and no joulery
        warnings.warn(f"regions are not recorded: {error}")


def attach(folder: Union[str, bytes, Path, None]) -> None:
    """Reports from now on to the meter whose JOULERY_PROBES is `folder`. None stops reporting."""
    global attached
    if load().joulery_attach(os.fsencode(folder) if folder else None) != 0:
        raise Error(f"cannot report to the meter in {folder!r}: check the space in /dev/shm")
    attached = load() if folder else None


def version() -> int:
    """The version of the installed library, as a number: 1.2.3 is 10203."""
    try:
        return int(load().joulery_version())
    except AttributeError:  # only the first release lacks the call
        return 100
