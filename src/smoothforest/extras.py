"""Importing the packages that only an extra installs."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"{purpose} needs {package}. Install smoothforest with its '{extra}' extra, or run: pip install {package}"
        ) from error
