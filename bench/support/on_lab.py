"""The tests' driver of scripts/lab, for benchmarks."""

import importlib
import sys
from typing import Any

from harness import ROOT

sys.path.append(str(ROOT / "tests" / "support"))
driver = importlib.import_module("lab")

Lab = Any


def open_lab(n_nodes: int) -> Any:
    """A context with a running lab. Where there can be none, the benchmark says so and ends."""
    if driver.obstacle():
        print("skipped:", driver.obstacle())
        sys.exit(0)
    return driver.running_lab(n_nodes)
