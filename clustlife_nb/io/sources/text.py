"""Delimited text: CleverCSV finds the delimiter, and Arrow splits the cells."""

import csv
import io
import json
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.csv

from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import count_known, has_position
from clustlife_nb.io.sources.header import HEAD_LINES, find_header, first_cells, refuse_headings
from clustlife_nb.io.sources.layouts import layout_of
from clustlife_nb.io.sources.records import json_tables, xml_tables
from clustlife_nb.io.sources.tables import MISSHAPEN, Dialect, Loaded, Table

HEAD_BYTES = 2**18  # the header and a first row must lie within these
_TYPICAL_COMPRESSION = 5


def is_aside(path: Path) -> bool:
    """Tell whether a file in a folder or an archive is plainly no data."""
    return path.name.lower().startswith((".", "~$", "readme", "license", "licence"))


def _unzip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/")]
        members = [name for name in members if not is_aside(Path(name))]
        if len(members) != 1:
            raise ValueError(f"The archive holds {len(members)} files. Unpack it and read those.")
        return archive.open(members[0])


DECOMPRESSORS: dict[str, Callable[[Path], IO[bytes] | pa.NativeFile]] = {
    ".gz": partial(pa.input_stream, compression="gzip"),
    ".bz2": partial(pa.input_stream, compression="bz2"),
    ".xz": lzma.open,
    ".zip": _unzip,
    ".zst": partial(pa.input_stream, compression="zstd"),
}


def _open(path: Path) -> IO[bytes] | pa.NativeFile:
    return DECOMPRESSORS.get(path.suffix.lower(), pa.input_stream)(path)


def _read(path: Path, n_bytes: int | None = None) -> bytes:
    with _open(path) as stream:
        return bytes(stream.read() if n_bytes is None else stream.read(n_bytes))


def text_tables(path: Path, options: Options) -> list[Table]:
    """Open a file of text as tables of strings, or as none if it is blank."""
    head = _read(path, HEAD_BYTES)
    # UTF-8, unless a byte-order mark or the zero bytes of UTF-16 say otherwise. Guessing among
    # code pages would garble ids in silence.
    encoding = options.encoding or json.detect_encoding(head)
    text = head.decode(encoding, "replace")
    if re.match(r"\s*<[?!\w]", text) and "," not in text.partition(">")[2][:1]:
        return xml_tables(_read(path))
    if re.match(r'\s*(\[\s*)?\{\s*"', text) or {".json", ".jsonl", ".ndjson"} & {*path.suffixes}:
        return json_tables(_read(path).decode(encoding), options)
    if len(re.findall(rb"[\x01-\x08\x0e-\x1a]", head[:1000])) > 10 and head[0] < 0xFE:
        raise ValueError("This kind of file cannot be read. Export it as CSV.")
    lines = io.StringIO(text.replace("\0", ""), None).readlines()
    if len(head) == HEAD_BYTES and len(lines := lines[:-1]) < 2:
        raise ValueError(
            f"Its lines are longer than {HEAD_BYTES // 2:,} bytes. Save fewer columns."
        )
    if not any(line.strip() for line in lines):
        return []
    size = path.stat().st_size * (_TYPICAL_COMPRESSION if path.suffix in DECOMPRESSORS else 1)
    n_rows = len(lines) * max(size, len(head)) // len(head)

    delimiter, n_lines, names = _header_of(lines, options)
    is_bare = len(head) < HEAD_BYTES and not any(map(str.strip, lines[n_lines:]))
    if is_bare and (options.format or count_known(names, options) > 1):
        return []
    some = lines[n_lines:][:10] + lines[n_lines + 10 :: len(lines) // 10 + 1]
    sample = first_cells([_cells(line, delimiter) for line in some], len(names))
    load = partial(_load_text, path, encoding, delimiter, n_lines, len(names))
    units = options.format and layout_of(options.format).length_units
    attrs = {"length_units": units} if units else {}
    is_plain = encoding.startswith("utf-8") and path.suffix.lower() not in DECOMPRESSORS
    dialect = None
    # Longer headings differ from file to file, or need the check of `refuse_headings`.
    if is_plain and delimiter != " " and (n_lines <= 1 or options.format):
        dialect = Dialect(b"".join(head.splitlines(keepends=True)[:n_lines]), delimiter)
    return [Table(names, sample, n_rows, load, is_text=True, attrs=attrs, dialect=dialect)]


def _header_of(lines: list[str], options: Options) -> tuple[str, int, list[str]]:
    """Find how lines are split, how many come before the data, and the columns' names."""
    filled = [line for line in lines[:HEAD_LINES] if line.strip() and line[0] != "#"]
    sample = filled[-20:] or lines[:20]  # The last lines are the least likely to be a title.
    delimiter = options.delimiter or (
        layout_of(options.format).delimiter if options.format else _delimiter(lines[0], sample)
    )
    body = [row for line in reversed(sample) if len(row := _cells(line, delimiter)) > 1] or [[""]]
    width = Counter(map(len, body)).most_common(1)[0][0]
    # A comment may name the columns with spaces between, whatever parts the cells.
    rows = [
        _cells(line[1:], " ")
        if line[0] == "#" and delimiter not in line
        else _cells(line, delimiter)
        for line in lines[:HEAD_LINES]
    ]
    n_lines, names = find_header(rows, width, options)
    if n_lines > 1:
        refuse_headings([_cells(line, delimiter) for line in lines], n_lines, names, options)
    if delimiter == " " and len(names) == width - 1:  # one name for a date and its time of day?
        clocks = (at for at, cell in enumerate(body[0][1:]) if re.match(r"\d\d?:\d\d", cell))
        if (at := next(clocks, None)) is not None:
            names.insert(at, "date")
    if not any(cell for row in body for cell in row[len(names) :]):  # rows end in delimiters
        names += [""] * (width - len(names))
    return delimiter, n_lines, names


def _cells(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _delimiter(first_line: str, sample: list[str]) -> str:
    for mark in ",;\t":  # A plain header settles it, and CleverCSV is slow to import.
        is_even = first_line.count(mark) == sample[-1].count(mark) > 1
        if is_even and has_position(first_line.split(mark)):
            return mark
    import clevercsv

    dialect = clevercsv.Sniffer().sniff("".join(sample), delimiters=list(",;\t| "))
    if dialect is None or not dialect.delimiter:
        raise ValueError(
            f"Cannot find what separates the columns in {sample[0][:60]!r}. Pass delimiter=."
        )
    return str(dialect.delimiter)


def _as_utf8(path: Path, encoding: str, delimiter: str) -> pa.NativeFile:
    """The file as a stream of Arrow's own, with runs of spaces made one if they part the cells."""
    stream = _open(path)
    if isinstance(stream, pa.NativeFile) and encoding.startswith("utf-8") and delimiter != " ":
        return stream
    copy = pa.BufferOutputStream()
    with io.TextIOWrapper(stream, encoding) as text:
        while lines := text.readlines(HEAD_BYTES):
            if delimiter == " ":
                lines = [" ".join(line.split()) + "\n" for line in lines]
            copy.write("".join(lines).encode())
    return pa.BufferReader(copy.getvalue())


def _load_text(
    path: Path, encoding: str, delimiter: str, n_lines: int, width: int, positions: list[int]
) -> Loaded:
    names = [str(at) for at in range(width)]
    # The last column shows whether a stray quote has swallowed the rest of the file.
    kinds = {names[-1]: pa.binary()} | {str(at): pa.string() for at in positions}
    reading = pyarrow.csv.ReadOptions(skip_rows=n_lines, column_names=names)
    parsing = pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    convert = pyarrow.csv.ConvertOptions(column_types=kinds, include_columns=list(kinds))
    ragged: list[str] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row.text)
        return "skip"

    # Arrow's threads can hang the interpreter's exit if they hold a Python stream or callback.
    # So they get neither, and a file with ragged rows is read again on one thread.
    try:
        table = pyarrow.csv.read_csv(_as_utf8(path, encoding, delimiter), reading, parsing, convert)
    except pa.ArrowInvalid:
        reading.use_threads, parsing.invalid_row_handler = False, set_aside
        table = pyarrow.csv.read_csv(_as_utf8(path, encoding, delimiter), reading, parsing, convert)
    ends = [*table[names[-1]][-1:].cast(pa.binary()).to_pylist(), *map(str.encode, ragged[-1:])]
    if any(end.partition(b"\n")[2].count(delimiter.encode()) >= width - 1 > 0 for end in ends):
        raise ValueError(
            "A quote is never closed, so the rows after it would be read as one cell. Remove "
            "that quotation mark."
        )
    # Some programs leave out the empty cells at the end of a row, or add more. A surplus that is
    # not empty, or a shortfall between spaces, may have shifted the cells: that row is not used.
    rows = list(csv.reader(filter(str.strip, ragged), delimiter=delimiter, skipinitialspace=True))
    usable = [row + [""] * width for row in rows if delimiter != " " and not any(row[width:])]
    mended = {at: pa.array([row[at] for row in usable], pa.string()) for at in positions}
    columns = {at: pa.chunked_array([*table[str(at)].chunks, mended[at]]) for at in positions}
    return columns, Counter({MISSHAPEN: len(rows) - len(usable)})
