"""The values and leaf masses of blurred trees, in float64, for a block of rows at a time.

This is the flow that `flow.py` explains, for trees of which a row reaches too much for skipping to pay. It prunes
nothing, records nothing, and runs from a program (`steps.py`). F is shifted to run from -1/2 to 1/2, which no
difference notices. A blank becomes minus infinity for the splits that send it left and infinity for the others, and
hard routing is a sharpness of infinity, so neither needs a branch.
"""

from typing import Any, NamedTuple

import numpy as np

from smoothforest.compiled import compiled, inline
from smoothforest.lanes import aligned_arrays, any_lane, larger, load, smaller, store
from smoothforest.smoothing.kernels import centred_distribution
from smoothforest.smoothing.layout import FIRST_NODE_END, MINUS_INFINITY, PLUS_INFINITY
from smoothforest.smoothing.steps import ROOT_MASS, Program
from smoothforest.trees.columns import value_in

WIDTH = 32  # rows in a block
_LANES = 16  # of them at once: more would not fit in the registers
_LEAST_WIDTH = 1e-13  # of an interval: well above the rounding in F


class Slots(NamedTuple):
    """`WIDTH` lanes for each entry."""

    x: np.ndarray  # the current input with blanks as minus infinity, then as infinity
    table: np.ndarray  # F at the ends of intervals
    mass: np.ndarray
    sums: np.ndarray  # by output


class _Places(NamedTuple):
    """Where the slots of a step begin."""

    mass: int
    left_mass: int
    below: int
    end: int
    above: int


def new_slots(program: Program) -> Slots:
    entries = [2, program.n_table_slots, program.n_mass_slots, len(program.start)]
    slots = Slots(*aligned_arrays(entries, WIDTH, np.float64))
    table, mass = slots.table.reshape(-1, WIDTH), slots.mass.reshape(-1, WIDTH)
    table[MINUS_INFINITY], table[PLUS_INFINITY], mass[ROOT_MASS] = -0.5, 0.5, 1
    return slots


@compiled
def add_values(program: Program, is_gaussian: bool, X: np.ndarray, slots: Slots, values: np.ndarray) -> None:
    """Add the gaps that each row gains to `values`."""
    sums, gaps, n_outputs = slots.sums, program.gaps, values.shape[1]
    for group in range(len(program.step_starts) - 1):
        for first in range(0, len(X), WIDTH):
            n_rows = min(WIDTH, len(X) - first)
            _fill_table(program, group, is_gaussian, X[first : first + n_rows], slots)
            for at in range(n_outputs * WIDTH):
                sums[at] = 0
            for index in range(np.uint64(program.step_starts[group]), np.uint64(program.step_starts[group + 1])):
                places = _places_of(program.steps[index])
                for lane in range(0, n_rows, _LANES):
                    left_mass = _part_mass(places, lane, slots)
                    for output in range(n_outputs):
                        at = output * WIDTH + lane
                        store(sums, at, load(sums, at, _LANES) + left_mass * gaps[index, output])
            for output in range(n_outputs):
                for lane in range(n_rows):
                    values[first + lane, output] += sums[output * WIDTH + lane]


@compiled
def fill_masses(
    program: Program,
    is_gaussian: bool,
    X: np.ndarray,
    slots: Slots,
    leaves: np.ndarray,
    first_row: int,
    masses: np.ndarray,
) -> None:
    """Fill `masses[:, first_row:]`. `leaves` is (steps, 2): the number of each child that is a leaf, else -1."""
    for group in range(len(program.step_starts) - 1):
        for first in range(0, len(X), WIDTH):
            block = X[first : first + WIDTH]
            _fill_table(program, group, is_gaussian, block, slots)
            for index in range(program.step_starts[group], program.step_starts[group + 1]):
                places = _places_of(program.steps[index])
                for lane in range(0, len(block), _LANES):
                    _part_mass(places, lane, slots)
                    for side in range(2):
                        if leaves[index, side] >= 0:
                            at = leaves[index, side] * masses.shape[1] + first_row + first + lane
                            store(masses, at, load(slots.mass, places.left_mass + side * WIDTH + lane, _LANES))


@inline
def _places_of(step: Any) -> _Places:
    return _Places(step.mass * WIDTH, step.left_mass * WIDTH, step.below * WIDTH, step.end * WIDTH, step.above * WIDTH)


@inline
def _part_mass(at: _Places, lane: int, slots: Slots) -> Any:
    """Share a split's mass out between its children, from this lane on. Returns that of the left."""
    mass, low = load(slots.mass, at.mass + lane, _LANES), load(slots.table, at.below + lane, _LANES)
    width = larger(load(slots.table, at.above + lane, _LANES) - low, _LEAST_WIDTH)
    left_mass = mass * ((load(slots.table, at.end + lane, _LANES) - low) / width)
    store(slots.mass, at.left_mass + lane, left_mass)
    store(slots.mass, at.left_mass + WIDTH + lane, mass - left_mass)
    return left_mass


@inline
def _fill_table(program: Program, group: int, is_gaussian: bool, X: np.ndarray, slots: Slots) -> None:
    """For a block of rows. Lanes without a row repeat the last."""
    x, at, has_blanks = slots.x, FIRST_NODE_END * WIDTH, False
    for index in range(program.end_starts[group], program.end_starts[group + 1]):
        end = program.ends[index]
        if end.has_new_input:
            column, positions = end.column, program.positions[end.tree]
            for lane in range(WIDTH):
                x[lane] = value_in(X, np.uint64(min(lane, len(X) - 1)), column, program.level_starts, positions)
            values = load(x, 0, WIDTH)
            has_blanks = any_lane(values != values)
            store(x, 0, larger(values, -np.inf))
            store(x, WIDTH, smaller(values, np.inf))
        if end.is_twin and not has_blanks:
            store(slots.table, at, load(slots.table, at - WIDTH, WIDTH))
        else:
            threshold, sharpness, side = end.threshold, end.sharpness, end.blank_right * WIDTH
            for lane in range(0, len(X), _LANES):
                distance = threshold - load(x, side + lane, _LANES)
                store(slots.table, at + lane, centred_distribution(distance, sharpness, is_gaussian))
        at += WIDTH
