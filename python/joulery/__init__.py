"""The energy that Python code uses.

with joulery.measure() as m:
    for batch in batches:
        with joulery.region("train"):
            step(batch)
        joulery.work(1)
print(m.energy_j, m.basis)
"""

from ._library import Error
from ._meter import Measurement, measure
from ._regions import energy_j, region, work

__all__ = ["Error", "Measurement", "energy_j", "measure", "region", "work"]
