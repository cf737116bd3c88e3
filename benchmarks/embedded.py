"""The size and cost of ten trees as C on a Cortex-M4F, and their agreement with Python.

Needs arm-none-eabi-gcc with newlib (Debian: gcc-arm-none-eabi, libnewlib-arm-none-eabi), and `unicorn` and `pyelftools`
from PyPI. Bytes are all the flash of a linked image, library routines included. Instructions are counted in an
emulator, on rows that the model was not fitted to.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import unicorn
from elftools.elf.elffile import ELFFile
from sklearn.datasets import load_diabetes, make_friedman1
from unicorn import arm_const as arm

import smoothforest as sf
from smoothforest.columns.frames import as_data

COMPILE = "arm-none-eabi-gcc -std=c99 -Os -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard"
LINK = "-ffunction-sections -fdata-sections -Wl,--gc-sections -nostartfiles --specs=nano.specs -lm"
CALLER = """
#include "model.c"
void answer(const {real} *row, {real} *out) {{ out[0] = {function}(row{more}); }}
"""
TRAINING_ROWS, NEW_ROWS = 400, 40
MEMORY, ROW, OUT, STACK, RETURN = 2**21, 0x180000, 0x190000, 0x1F0000, 0x1F8000
DOUBLE_ROUTINE = re.compile(r"__aeabi_(c?d\w+|\w+2d)")


def tables():
    rng, count = np.random.default_rng(0), TRAINING_ROWS + NEW_ROWS
    yield "Friedman 1", *make_friedman1(count, 10, noise=1.0, random_state=0)
    yield "Friedman 1 without noise", *make_friedman1(count, 8, random_state=1)
    yield "diabetes", *load_diabetes(return_X_y=True)
    X = rng.normal(size=(count, 9))
    yield "skewed counts", X, rng.poisson(np.exp(1 + X[:, 0] * (X[:, 1] > 0) + np.abs(X[:, 2]) / 2)).astype(float)
    log = pd.DataFrame(X[:, :8]).add_prefix("x")
    log["x0"] = pd.Timestamp("2024-05-01") + pd.to_timedelta((X[:, 0] * 3600).round(), "s")
    log["x1"], log["x2"] = 1e9 + X[:, 1], np.array(list("abc"))[rng.integers(3, size=count)]
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 3] + (log["x2"] == "a") + 0.2 * rng.normal(size=count)
    yield "a date, offsets and a category", log, 1e6 + y.to_numpy()


class Firmware:
    def __init__(self, source, real, folder):
        function = max(re.findall(r"\bmodel_predict\w*", source), key=len)  # with the interval, if there is one
        more = ", out + 1" if "interval" in function else ""
        (folder / "model.c").write_text(source)
        (folder / "main.c").write_text(CALLER.format(real=real, function=function, more=more))
        subprocess.run(
            [*COMPILE.split(), "main.c", *LINK.split(), "-e", "answer", "-o", "image"], cwd=folder, check=True
        )
        self.dtype = np.dtype(np.float32 if real == "float" else np.float64)
        self.chip = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        self.chip.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        self.chip.mem_map(0, MEMORY)
        self.chip.hook_add(unicorn.UC_HOOK_CODE, self._count)
        with (folder / "image").open("rb") as file:
            image = ELFFile(file)
            for segment in image.iter_segments("PT_LOAD"):
                self.chip.mem_write(segment["p_vaddr"], segment.data())
            stored = [
                each for each in image.iter_sections() if each["sh_flags"] & 2 and each["sh_type"] != "SHT_NOBITS"
            ]
            self.entry, self.n_bytes = image["e_entry"], sum(each["sh_size"] for each in stored)
            symbols = image.get_section_by_name(".symtab").iter_symbols()
            self.has_doubles = any(DOUBLE_ROUTINE.fullmatch(symbol.name) for symbol in symbols)

    def _count(self, *_):
        self.instructions += 1

    def run(self, row):
        """The prediction, and the instructions that it took."""
        self.instructions = 0
        self.chip.mem_write(ROW, row.astype(self.dtype).tobytes())
        for register, value in ("R0", ROW), ("R1", OUT), ("SP", STACK), ("LR", RETURN | 1):
            self.chip.reg_write(getattr(arm, f"UC_ARM_REG_{register}"), value)
        self.chip.emu_start(self.entry, RETURN)
        return float(np.frombuffer(self.chip.mem_read(OUT, self.dtype.itemsize), self.dtype)[0]), self.instructions


def origins_in(source):
    """Of the columns and of the answer."""
    if (found := re.search(r"model_origins\[\w+\] = \{(.*?)\}", source, re.DOTALL)) is None:
        return 0, 0
    return np.array(found[1].split(","), np.int64), int(re.search(r"MODEL_ANSWER_ORIGIN \((-?\d+)", source)[1])


def measure(model, new, **settings):
    source, rows, expected = (
        sf.to_c(model, **settings),
        model.get_model().schema.encode(as_data(new)),
        model.predict(new),
    )
    of_columns, of_answer = origins_in(source)
    with tempfile.TemporaryDirectory() as folder:
        firmware = Firmware(source, "float" if settings["precision"] == "single" else "double", Path(folder))
    answers, counts = np.array([firmware.run(row) for row in rows - of_columns]).T
    error = np.abs(answers + of_answer - expected).max() / np.ptp(expected)
    doubles = "yes" if firmware.has_doubles else "no"
    return f"{firmware.n_bytes:,} | {counts.mean():,.0f} | {counts.max():,.0f} | {error:.0e} | {doubles}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", choices=("single", "double"), default="single")
    parser.add_argument("--confidence", type=float, help="measure the function for intervals instead")
    settings = vars(parser.parse_args())
    print(
        "| table | columns | bytes | instructions a row | at most | error over range | doubles |\n" + "|---" * 7 + "|"
    )
    for name, X, y in tables():
        model = sf.AutoForestRegressor(max_trees=10, random_state=0).fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
        print(f"| {name} | {X.shape[1]} | {measure(model, X[TRAINING_ROWS:][:NEW_ROWS], **settings)} |", flush=True)


if __name__ == "__main__":
    main()
