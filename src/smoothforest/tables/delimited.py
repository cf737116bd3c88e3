"""Text files: their encoding, their delimiter and their cells."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from statistics import mode

import numpy as np

from smoothforest.columns.cells import Store, text_store
from smoothforest.columns.messages import option, warn
from smoothforest.limits import MAX_COLUMNS, MAX_ROWS, check_limit
from smoothforest.tables.grid import TOP_ROWS, Grid, is_mostly_empty, padded
from smoothforest.tables.options import FileOptions

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949", "big5"]
_NUDGE = b"de la\n"  # where a lone è or £ fits several code pages, these words tip it to the commonest
_NO_DELIMITER = "\x1f"
_SPACES = " \t\n\xa0\0\x1a"  # all that an empty row may hold
_LONG_FILE_BYTES = 500_000


def read_delimited(content: bytes, options: FileOptions, known_encoding: str | None) -> Grid:
    encoding = options.encoding or _encoding_of(content, known_encoding)
    try:
        encoding = codecs.lookup(encoding).name
        file = io.TextIOWrapper(io.BytesIO(content), encoding)
        top = [file.readline().removeprefix("\ufeff"), *islice(file, TOP_ROWS)]
        delimiter = options.delimiter or _delimiter_of(top)
        is_long = len(content) > max(_LONG_FILE_BYTES, 10 * sum(map(len, top)))
        parts = _in_bulk(content, top, encoding, delimiter, options.decimal) if is_long else None
        stores, lines, lengths = parts or _stack(_rows(chain(top, file), delimiter))
    except LookupError:
        raise ValueError(f"The encoding {encoding!r} is unknown. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError:
        raise ValueError(f"The text is not in {encoding}. Name its encoding with {option('encoding')}.") from None
    separated = "" if delimiter == _NO_DELIMITER else f" separated by {delimiter!r}"
    return Grid(stores, lines, lengths, f"{encoding} text{separated}", delimiter if len(stores) > 1 else "", encoding)


def _encoding_of(content: bytes, known: str | None) -> str:
    """`known` is that of a model's training file. A code page that is known is not guessed again."""
    import chardet

    sample = _telling_part(content)
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1, prefer_superset=False)[
        "encoding"
    ]
    if encoding is None:
        raise ValueError("This is not text. A workbook's name must end in .xlsx, and a Parquet file's in .parquet.")
    if _is_unicode(encoding):
        return encoding
    if known is not None and not _is_unicode(known):
        return known
    warn(f"The text's encoding was guessed to be {encoding}. If letters look wrong, use {option('encoding')}.")
    return encoding


def _is_unicode(encoding: str) -> bool:
    return encoding.lower().startswith(("ascii", "utf"))


def _telling_part(content: bytes) -> bytes:
    """The different cells that are not ASCII, since a few accents are lost among many digits."""
    start = content[:4096]
    if len(re.findall(rb"[\0-\x08]", start)) > 1 + len(start) / 50:  # UTF-16, or no text at all
        return start
    lines = () if content.isascii() else (line for line in content.splitlines() if not line.isascii())
    cells = dict.fromkeys(cell for line in lines for cell in re.split(rb"[,;\t]", line) if not cell.isascii())
    sample = b"".join(re.sub(rb"[\0-\x1f]", b"", cell) + b"\n" for cell in islice(cells, 5000))
    return sample + _NUDGE if sample else sample


def _delimiter_of(top: list[str]) -> str:
    import clevercsv

    # The detector is slow. Some of the lines of a wide table are enough, unless a quoted cell may span two.
    sample = "".join(top)
    sample = sample if '"' in sample else "".join(top[:: min(5, len(sample) // 3000 + 1)])
    sample = re.sub(r"[\0-\x08]", "", sample[:100_000])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    if dialect is None:
        raise ValueError(f"Cannot tell what separates the columns. Name it with {option('delimiter')}.")
    return dialect.delimiter or _NO_DELIMITER


def _rows(file: Iterable[str], delimiter: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Those that are not empty, each with its line."""
    reader, line = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True), first_line
    try:
        for row in reader:
            if "".join(row).strip(_SPACES):
                yield line, row
            line = reader.line_num + first_line
    except csv.Error as error:
        raise ValueError(f"Cannot read the row at line {line} ({error}). Check its quotation marks.") from None


def _stack(
    numbered: Iterable[tuple[int, list[str]]], n_others: int = 0, other_length: int = 0
) -> tuple[list[Store], np.ndarray, np.ndarray]:
    """The columns, and each row's line and length. Other rows that will join these count towards the limits."""
    found = list(islice(numbered, MAX_ROWS + TOP_ROWS + 1))
    if not found:
        raise ValueError("The table is empty.")
    check_limit(len(found) + n_others - TOP_ROWS, MAX_ROWS, "rows")
    lines, rows = zip(*found, strict=True)
    lengths = np.array(list(map(len, rows)))
    check_limit(width := int(lengths.max()), MAX_COLUMNS, "columns")
    if is_mostly_empty(len(rows) + n_others, width, lengths.sum() + n_others * other_length):
        raise ValueError(f"Line {lines[lengths.argmax()]} has {width:,} cells, far more than the others. Correct it.")
    return [text_store(column) for column in padded(rows, width).T], np.array(lines), lengths


def _in_bulk(
    content: bytes, top: list[str], encoding: str, delimiter: str, decimal: str | None
) -> tuple[list[Store], np.ndarray, np.ndarray] | None:
    """As `_stack`, several times faster, if each line is one row. Only the top and ragged ones go through `_stack`."""
    from smoothforest.tables.arrow import joined_store, read_body

    try:
        rows = list(_rows(top, delimiter))
    except ValueError:  # the top may end inside a quoted cell
        return None
    if not rows:
        return None
    width = mode(len(cells) for _, cells in reversed(rows))
    if not content.isascii():
        content.decode(encoding)  # Arrow does not check it
    if (body := read_body(content, len(top), width, encoding, delimiter, _SPACES)) is None or not len(body.lines):
        return None
    rows += [row for line, text in body.ragged.items() for row in _rows([text], delimiter, line)]
    stores, lines, lengths = _stack(rows, len(body.lines), width)
    n_stacked, lines = len(lines), np.append(lines, body.lines)
    lengths, order = np.append(lengths, np.full(len(body.lines), width)), np.argsort(lines, kind="stable")
    marks = [decimal] if decimal else ["point"] if delimiter == "," and b'"' not in content else ["point", "comma"]
    moved = order if body.ragged else None
    stores = [joined_store(store, n_stacked, body.column(index), moved, marks) for index, store in enumerate(stores)]
    return stores, lines[order], lengths[order]
