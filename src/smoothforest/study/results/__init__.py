"""The results of a comparison: records, ranks and their tests."""

from smoothforest.study.results.records import Comparison, Record

__all__ = ["Comparison", "Record"]
