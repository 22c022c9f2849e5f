"""Waits for work that a GPU framework has queued, so that it counts where it was asked for.

Only frameworks that the program has imported are asked.
"""

import sys
from typing import Any, Callable, Dict


def _torch(torch: Any) -> None:
    # Waiting would start CUDA where it is unused, and would break the capture of a graph.
    is_capturing = getattr(torch.cuda, "is_current_stream_capturing", bool)
    if torch.cuda.is_initialized() and not is_capturing():
        torch.cuda.synchronize()


def _cupy(cupy: Any) -> None:
    if cupy.is_available():
        cupy.cuda.Device().synchronize()


def _jax(jax: Any) -> None:
    jax.block_until_ready(jax.live_arrays())


def _tensorflow(tensorflow: Any) -> None:
    if tensorflow.executing_eagerly():
        tensorflow.test.experimental.sync_devices()


_WAITS: Dict[str, Callable[[Any], None]] = {
    "torch": _torch,
    "cupy": _cupy,
    "jax": _jax,
    "tensorflow": _tensorflow,
}


def wait() -> None:
    for name, wait_for in _WAITS.items():
        if name in sys.modules:
            try:
                wait_for(sys.modules[name])
            except AttributeError:  # still being imported, or too old to be asked
                pass
