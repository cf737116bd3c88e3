"""How functions are compiled. Compiled loops allocate nothing and release the GIL: callers pass work space in."""

import contextlib
import functools
import logging
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.extending import register_jitable

from smoothforest.code_cache import CodeCache


class _LowerCompactly(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(NativeLowering):
    _name = "compact_lowering"
    lowering_class = _LowerCompactly


class _CompactCompiler(CompilerBase):
    """Leaves loops rolled. There are many short ones, whose unrolling would double the time in LLVM."""

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_CompactLowering if step is NativeLowering else step, text) for step, text in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


# Without Numba's runtime, arrays carry no reference counts, which would otherwise be updated at every call.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    loop: Any = njit(function, nogil=True, pipeline_class=_CompactCompiler, **_OPTIONS)
    with contextlib.suppress(RuntimeError, OSError):  # without a cache, each run compiles in memory
        loop._cache = CodeCache(function)
    return loop


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled loops call, into its callers."""
    return register_jitable(forceinline=True, pipeline_class=_CompactCompiler, **_OPTIONS)(function)


def unrolled(function: Callable[..., Any]) -> Any:
    """As `inline`, for a function whose loops do gain from unrolling."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


@functools.cache
def _explain_the_wait() -> None:
    logging.getLogger("smoothforest").warning(
        "smoothforest is compiling code for this processor. It takes some seconds and is kept for later runs."
    )


class _CompileListener(event.Listener):
    def on_start(self, started: event.Event) -> None:
        # Every package's functions pass through here, and a generated one belongs to no module.
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("smoothforest."):
            _explain_the_wait()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())
