"""Measures a block of code, by starting a meter for this process."""

import contextlib
import json
import subprocess
from typing import Any, Dict, Iterator, List, Optional

from . import _devices, _library, _regions


class Measurement:
    """What a `with measure()` block used. The figures are there once it has ended."""

    def __init__(self) -> None:
        self._summary: Optional[Dict[str, Any]] = None

    @property
    def summary(self) -> Dict[str, Any]:
        """Everything that `joulery show --json` would print."""
        if self._summary is None:
            raise _library.Error(
                "the block has not ended; joulery.energy_j() gives a running total"
            )
        return self._summary

    @property
    def energy_j(self) -> float:
        """The share of the machine's energy that this process and its children used."""
        return float(self.summary["job_energy_j"])

    @property
    def time_s(self) -> float:
        return float(self.summary["time_s"])

    @property
    def power_w(self) -> float:
        return self.energy_j / self.time_s

    @property
    def basis(self) -> str:
        """Whether the energy is "measured", "estimated" or "mixed"."""
        return str(self.summary["basis"])

    @property
    def regions(self) -> List[Dict[str, Any]]:
        return list(self.summary["regions"])

    def __repr__(self) -> str:
        if self._summary is None:
            return "<joulery: measuring>"
        flags = "".join(f"\n! {flag['message']}" for flag in self.summary["flags"])
        return f"{self.energy_j:.4g} J ({self.basis}) in {self.time_s:.4g} s{flags}"


@contextlib.contextmanager
def measure(name: str = "python") -> Iterator[Measurement]:
    """Measures a block with a meter of its own, and stores the run under `name`.

    Regions go to the outermost meter: that of `joulery run`, or of an enclosing block.
    """
    helper = _library.prefix() / "libexec" / "joulery" / "joulery-measure"
    result = Measurement()
    is_outermost = _regions.energy_j() is None
    _devices.wait()
    # In a session of its own, the meter outlives an interrupt and reports the block up to there.
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [str(helper), name], stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
    ) as meter:
        assert meter.stdout
        try:
            folder = meter.stdout.readline()
            if not folder:
                raise _library.Error(meter.communicate()[1].decode(errors="replace").strip())
            if is_outermost:
                _library.attach(folder.strip())
            yield result
            _devices.wait()
        finally:
            if is_outermost:
                _library.attach(None)
            # A forked child may hold the pipe open, so closing it would not be enough.
            if meter.returncode is None:
                output, errors = meter.communicate(b"\n")
                result._summary = json.loads(output) if output else None
    if result._summary is None:
        raise _library.Error(f"the meter ended early: {errors.decode(errors='replace').strip()}")
