"""How functions are compiled. Compiled loops allocate nothing and release the GIL: callers pass work space in."""

import contextlib
import functools
import gc
import logging
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba import njit
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import register_jitable

from smoothforest.code_cache import CodeCache

_NEEDLESS_PASSES = InlineClosureLikes, NopythonRewrites  # for closures and for expressions on whole arrays


class _Library(JITCodeLibrary):
    """Optimises its code once. Numba does so three times, to remove reference counts, of which there are none here."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes = self._codegen._module_pass_manager()
        if isinstance(passes, tuple):  # with their builder, in newer versions of Numba
            passes[0].run(self._final_module, passes[1])
        else:
            passes.run(self._final_module)


class _Fragment(_Library):
    """The code of a helper, which never becomes machine code by itself."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _RawFragment(_Fragment):
    """It is optimised only as a part of its callers."""

    def _optimize_final_module(self) -> None:
        pass


class _LowerCompactly(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(NativeLowering):
    """Leaves loops rolled. There are many short ones, whose unrolling would double the time in LLVM."""

    _name = "compact_lowering"
    lowering_class = _LowerCompactly


class _LoopCompiler(CompilerBase):
    library: type[_Library] = _Library
    lowering: type[NativeLowering] = _CompactLowering

    def define_pipelines(self) -> list[Any]:
        self.state.library = self.library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        needed = [(step, text) for step, text in pipeline.passes if step not in _NEEDLESS_PASSES]
        pipeline.passes = [(self.lowering if step is NativeLowering else step, text) for step, text in needed]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        """Compiling makes many objects that all stay alive, and looking for garbage among them takes a tenth of it."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _InlineCompiler(_LoopCompiler):
    library = _RawFragment


class _UnrolledCompiler(_LoopCompiler):
    library, lowering = _Fragment, NativeLowering


# Without Numba's runtime, arrays carry no reference counts, which would otherwise be updated at every call.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    loop: Any = njit(function, nogil=True, pipeline_class=_LoopCompiler, **_OPTIONS)
    with contextlib.suppress(RuntimeError, OSError):  # without a cache, each run compiles in memory
        loop._cache = CodeCache(function)
    return loop


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled loops call, into its callers."""
    return register_jitable(forceinline=True, pipeline_class=_InlineCompiler, **_OPTIONS)(function)


def unrolled(function: Callable[..., Any]) -> Any:
    """As `inline`, for a function whose loops do gain from unrolling."""
    return register_jitable(forceinline=True, pipeline_class=_UnrolledCompiler, **_OPTIONS)(function)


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
