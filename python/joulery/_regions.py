"""The calls of joulery.h."""

import contextlib
import math
import os
import warnings
from typing import Optional

from . import _devices, _library

EXIT_RESIZE = 75


class region(contextlib.ContextDecorator):
    """A named region, as a `with` block or a decorator. Without a meter it does nothing.

    Entering and leaving it wait for queued GPU work, unless `sync` is false.
    """

    def __init__(self, name: str, sync: bool = True) -> None:
        if not isinstance(name, str):
            raise TypeError('a region needs a name, as in joulery.region("solve")')
        self._name = name.encode(errors="backslashreplace")
        self._sync = sync

    def __enter__(self) -> "region":
        if _library.attached:
            if self._sync:
                _devices.wait()
            _library.attached.joulery_region_begin(self._name)
        return self

    def __exit__(self, *exception: object) -> None:
        library = _library.attached
        if library:
            try:
                if self._sync:
                    _devices.wait()
            finally:
                library.joulery_region_end(self._name)


def region_begin(name: str, sync: bool = True) -> None:
    """Opens a region where a `with` block does not fit, as in a framework's callback."""
    region(name, sync).__enter__()


def region_end(name: str, sync: bool = True) -> None:
    """Closes this thread's innermost open region of that name."""
    region(name, sync).__exit__()


def work(units: float = 1) -> None:
    """Reports finished work, in a unit of your choice."""
    if _library.attached:
        _library.attached.joulery_work(float(units))


def energy_j() -> Optional[float]:
    """The joules used since the meter started, or None without one."""
    joules: float = _library.attached.joulery_energy_j() if _library.attached else math.nan
    return None if math.isnan(joules) else joules


def resize_wanted() -> bool:
    """For a job submitted with --energy-malleable: whether to checkpoint and exit with EXIT_RESIZE.

    Like the regions, it never stops a program that runs where joulery is not installed.
    """
    try:
        return "SLURM_JOB_ID" in os.environ and bool(_library.load().joulery_resize_wanted())
    except (_library.Error, OSError) as error:
        warnings.warn(f"requests to resize are not seen: {error}")
        return False
