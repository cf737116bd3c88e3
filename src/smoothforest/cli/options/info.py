"""The options of smoothforest info."""

from argparse import ArgumentParser

from smoothforest.cli.options.shared import add_model

USAGE, SUMMARY = "MODEL", "Describe a saved model."


def add_options(command: ArgumentParser) -> None:
    add_model(command)
