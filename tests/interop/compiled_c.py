"""Compiling an exported model, and calling it as a C program would."""

import ctypes
import re
import subprocess

import numpy as np

import smoothforest as sf

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Wdouble-promotion", "-Wvla"]


def compile_c(folder, *arguments, compiler="cc"):
    finished = subprocess.run([compiler, *STRICT, "-Werror", *arguments], cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr[:3000]


class Compiled:
    def __init__(self, model, folder, **settings):
        self.source = sf.to_c(model, **settings)
        (folder / "model.c").write_text(self.source, "ascii")
        compile_c(folder, "-O1", "-shared", "-fPIC", "model.c", "-o", "model.so", "-lm")
        self.library = ctypes.CDLL(str(folder / "model.so"))
        self.real = ctypes.c_float if settings.get("precision") == "single" else ctypes.c_double
        self.library.model_level.restype = self.real
        self.n_classes, self.answer_origin = self._defined("N_CLASSES"), self._defined("ANSWER_ORIGIN")
        self.suffix, self.origins = "", 0
        if "model_origins" in self.source:
            table = (ctypes.c_longlong * self._defined("N_COLUMNS")).in_dll(self.library, "model_origins")
            self.suffix, self.origins = "_relative", np.array(table)

    def _defined(self, name):
        return sum(map(int, re.findall(rf"#define MODEL_{name} \(?(-?\d+)", self.source)))

    def level(self, column, name):
        return self.library.model_level(column, name.encode() if isinstance(name, str) else None)

    def strings(self, name, count):
        return [each.decode() for each in (ctypes.c_char_p * count).in_dll(self.library, name)]

    def predict(self, rows):
        """What the function returns, and the probabilities."""
        returns = ctypes.c_int if self.n_classes else self.real
        returned, probabilities = self._call(f"predict{self.suffix}", returns, rows - self.origins, self.n_classes)
        return returned + self.answer_origin, probabilities

    def predict_interval(self, rows):
        results = self._call(f"predict_interval{self.suffix}", self.real, rows - self.origins, 2)
        return [each.astype(np.float64) + self.answer_origin for each in results]

    def predict_set(self, rows):
        return self._call("predict_set", ctypes.c_int, self.predict(rows)[1], self.n_classes, ctypes.c_int)

    def _call(self, name, returns, rows, n_filled, filled_type=None):
        function = getattr(self.library, f"model_{name}")
        function.restype = returns
        rows, filled = np.ascontiguousarray(rows, self.real), np.zeros((len(rows), n_filled), filled_type or self.real)
        return np.array([function(row.ctypes, out.ctypes) for row, out in zip(rows, filled, strict=True)]), filled
