"""The options of smoothforest compile."""

from argparse import ArgumentParser

USAGE, SUMMARY = "", "Compile everything now, as when building a container, so that no later run waits."


def add_options(command: ArgumentParser) -> None:
    """It has none."""
