"""Keeping machine code between runs, and never running it once its source has changed.

Numba watches only the file in which a loop is written. But helpers, constants and the fields of named tuples are
compiled into the loop from other files. They all reach it through imports, so this cache watches every file of the
package that the loop's module imports, directly or not.
"""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile

_ROOT = Path(__file__).parent.parent
# Compiled code sees only a module's globals, so indented imports do not count. The linter forbids relative ones.
_IMPORT = re.compile(r"^(?:from|import) (smoothforest[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


def _file_of(module: str) -> Path | None:
    stem = _ROOT.joinpath(*module.split("."))
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@functools.cache
def _source_and_imports(module: str) -> tuple[str, list[str]]:
    """Read once, while the package is being imported, so that a later edit is not mistaken for the running code."""
    path = _file_of(module)
    if path is None:
        raise FileNotFoundError(f"{module} was installed without its source")
    source, imports = path.read_text("utf-8"), []
    for origin, names in _IMPORT.findall(source):
        imports.append(origin)
        if (_ROOT / origin.replace(".", "/")).is_dir():  # the names may be modules themselves
            imports += [f"{origin}.{name}" for name in re.findall(r"\w+", names) if _file_of(f"{origin}.{name}")]
    return source, imports


@functools.cache
def _fingerprint(module: str) -> str:
    """A digest of everything that the machine code of `module` can come from."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imports = _source_and_imports(name)
            waiting += imports
    return hashlib.sha256("\0".join([numba.__version__, *sources.values()]).encode()).hexdigest()


class _LabelledFiles(IndexDataCacheFile):
    """Each file of code says what it was compiled from.

    Numba writes its index first and reuses the names of the files, so after a failed write the new index points at old
    code.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, ((self._source_stamp, key), data))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # whatever is missing or unreadable is compiled again
            label, data = super().load(key)
            if label == (self._source_stamp, key):
                return data
        return None

    def _load_index(self) -> Any:
        with contextlib.suppress(Exception):  # a damaged index, or one that names a class since moved, is replaced
            return super()._load_index()
        return {}


_NumbasNamedFolder: Any = CompileResultCacheImpl._locator_classes[0]  # whose name differs between versions


class _NamedFolder(_NumbasNamedFolder):
    """In NUMBA_CACHE_DIR. Numba would not even read a folder that it cannot write, as is usual in a container."""

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)


class _Folders(CompileResultCacheImpl):
    _locator_classes = [_NamedFolder, *CompileResultCacheImpl._locator_classes]  # noqa: RUF012


class CodeCache(FunctionCache):
    """Raises RuntimeError where no folder can hold the cache, and OSError where the source cannot be read."""

    _impl_class = _Folders

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _LabelledFiles(self.cache_path, self._impl.filename_base, _fingerprint(function.__module__))

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next run some time, and this one nothing
            super().save_overload(sig, data)
