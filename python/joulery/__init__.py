"""The energy that Python code uses.

with joulery.measure() as m:
    for batch in batches:
        with joulery.region("train"):
            step(batch)
        joulery.work(1)
print(m.energy_j, m.basis)
"""

from ._library import Error, attach, version
from ._meter import Measurement, measure
from ._regions import EXIT_RESIZE, energy_j, region, region_begin, region_end, resize_wanted, work
from ._version import __version__

__all__ = [
    "EXIT_RESIZE",
    "Error",
    "Measurement",
    "__version__",
    "attach",
    "energy_j",
    "measure",
    "region",
    "region_begin",
    "region_end",
    "resize_wanted",
    "version",
    "work",
]
