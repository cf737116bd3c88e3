"""How functions are compiled. Kernels allocate nothing and release the GIL; callers pass the work space in."""

import functools
import logging
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event
from numba.extending import register_jitable

# Without Numba's runtime, arrays carry no reference counts, which would otherwise be updated at every call.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    try:
        return njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # no folder can hold the cache
        return njit(function, nogil=True, **_OPTIONS)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, into its callers."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


@functools.cache
def _explain_the_wait() -> None:
    logging.getLogger("smoothforest").warning(
        "smoothforest is compiling code for this processor. It takes some seconds and is kept for later runs."
    )


class _CompileListener(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("smoothforest."):
            _explain_the_wait()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())
