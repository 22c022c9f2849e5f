"""The calls of joulery.h."""

import contextlib
import math
from typing import Optional

from . import _devices, _library


class region(contextlib.ContextDecorator):
    """A named region, as a `with` block or a decorator.

    Its edges wait for queued GPU work, unless `sync` is false. Without a meter it does nothing.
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


def work(units: float = 1) -> None:
    """Reports finished work, in a unit of your choice."""
    if _library.attached:
        _library.attached.joulery_work(float(units))


def energy_j() -> Optional[float]:
    """The joules used since the meter started, or None without one."""
    joules: float = _library.attached.joulery_energy_j() if _library.attached else math.nan
    return None if math.isnan(joules) else joules
