"""Writing files whole or not at all, and tables that spreadsheets do not reinterpret."""

import json
import os
import platform
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# Text that a spreadsheet would run as a formula, or turn into a number or a date. A leading
# apostrophe is guarded too, so that taking one off always gives the original back.
_REINTERPRETED = r"(?s)[=+\-@'\s].*|[\d.][\d\s.,:/eE%+-]*"


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a temporary path that replaces `path` once the block has succeeded.

    >>> with whole_file("note.txt") as draft:
    ...     _ = draft.write_text("done")
    >>> Path("note.txt").read_text()
    'done'
    """
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise ValueError(f"{path} is a folder; give the name of a file to write.")
    if target.is_file():  # Before any work, fail on one that is read-only, or open in Excel.
        target.open("r+b").close()
    # A folder of its own lets the draft keep its name, and be made with ordinary permissions.
    with draft_folder(target.parent) as folder:
        draft = folder / target.name
        try:
            yield draft
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
        except OSError as error:
            if not error.errno or error.filename not in (None, str(draft)):
                raise
            raise OSError(error.errno, os.strerror(error.errno), target.name) from error


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """Give a temporary folder within another, and clear those that killed processes left there."""
    import psutil

    parent.mkdir(parents=True, exist_ok=True)
    # On a shared disk, another machine's process may still be writing.
    prefix = f".draft-clustlife-{platform.node()}-"
    for path in parent.glob(".draft-clustlife-*"):
        owner = re.fullmatch(re.escape(prefix) + r"(\d+)-\w+", path.name)
        if owner and not psutil.pid_exists(int(owner[1])):
            shutil.rmtree(path, ignore_errors=True)
    # Not tempfile's, which is private: on Windows, a file that is moved out of it stays so.
    (folder := parent / f"{prefix}{os.getpid()}-{secrets.token_hex(4)}").mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table as CSV or Parquet, by the suffix of `path`, whole or not at all.

    A named index becomes a column, and times are marked as UTC when the data had a time zone.
    In CSV, tuples are JSON lists, and text that a spreadsheet would take for a formula, a number
    or a date gets a leading apostrophe.

    Parameters
    ----------
    table
        Any of the tables, such as events or lifetimes.
    path
        The file to write, ending in `.csv` or `.parquet`.

    See Also
    --------
    xarray.Dataset.clusters.save : Write the Dataset itself.

    Examples
    --------
    >>> import pandas as pd
    >>> cl.write_table(pd.DataFrame({"trajectory": ["=1+1"], "others": [(1, 2)]}), "events.csv")
    >>> print(Path("events.csv").read_text())
    "trajectory","others"
    "'=1+1","[1, 2]"
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise ValueError(f"Cannot tell a format from {path}; end the name in .csv or .parquet.")
    table = marked_as_utc(table.reset_index(drop=not any(table.index.names)))
    with whole_file(path) as draft:
        if suffix == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            names = _guarded(table.columns.to_series().astype("str")).tolist()
            columns = [_for_csv(column) for _, column in table.items()]
            pyarrow.csv.write_csv(pa.table(columns, names=names), draft)


def marked_as_utc(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its times in UTC if the data had a zone, lest others take them for local."""
    names = list(table.select_dtypes("datetime")) if table.attrs.get("timezone") else []
    names = [name for name in names if name not in ("local_time", "local_start")]
    return table.assign(**{str(name): table[name].dt.tz_localize("UTC") for name in names})


def unguarded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Take off the apostrophes that `write_table` puts before text in a CSV file."""
    if text.type != pa.string() or not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_REINTERPRETED})$", r"\1")


def _for_csv(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "M":
        seconds = column.dt.as_unit("s")
        return pa.array(seconds if seconds.eq(column).all() else column)
    if column.dtype.kind not in "Om":
        return pa.array(column)
    codes, distinct = pd.factorize(column)  # Each value is spelt once.
    values = pd.Series(distinct, dtype=object).infer_objects()
    if len(values) and isinstance(values[0], tuple):
        # One call encodes them all, with a mark after each that no id can be.
        marked = [item for ids in values for item in (ids, "\0")]
        text = json.dumps([*marked, 0], ensure_ascii=False, default=lambda number: number.item())
        cells = pa.array(text[1:].split(', "\\u0000", ')[:-1])
    elif values.dtype.kind == "O":
        texts = values.astype("str")
        # Among ordered classes, such as the sizes "2" and "3 to 4", a whole number is a number.
        is_classes = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
        is_number = texts.str.fullmatch(r"[1-9]\d{0,8}") & bool(is_classes)
        cells = pa.array(_guarded(texts).mask(is_number, texts))
    else:
        cells = pa.array(values.map(str)) if values.dtype.kind == "m" else _for_csv(values)
    return cells.take(pa.array(codes, mask=codes < 0))


def _guarded(text: pd.Series) -> pd.Series:
    return text.mask(text.str.fullmatch(_REINTERPRETED), "'" + text)
