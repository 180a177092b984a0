"""Ids and numbers from columns as people and programs write them."""

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.core.kernel import Array

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,18})(\.0*)?|[0-9]\.[0-9]+[eE]\+?[0-9]{1,2}")
_TRUTH = {"true": True, "false": False}
_WITH_POINT = r"[+-]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?"
_WITH_COMMA = r"[+-]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?"


def is_text(column: pa.ChunkedArray) -> bool:
    """Whether a column holds strings."""
    return column.type in (pa.string(), pa.large_string())


def try_cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    """The column as another type, or None if a cell is not plainly one. Most files end here."""
    if column.type == kind:
        return column
    try:
        column[:100].cast(kind)  # Arrow is slow to fail on a long column
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return pa.chunked_array(pool.map(lambda chunk: chunk.cast(kind), column.chunks), kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def distinct(column: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Each row's code, -1 where it is null, and the values that the codes stand for."""
    encoded = column.dictionary_encode().combine_chunks()
    return encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy(), encoded.dictionary


def rows_with(codes: Array, values: Iterable[str], wanted: Container[str]) -> Array:
    """Mark the rows whose code stands for a wanted value. A code of -1 stands for none."""
    is_wanted = np.array([value in wanted for value in values] + [False])
    return np.asarray(codes >= 0 if is_wanted[:-1].all() else is_wanted[codes])


def tidy(text: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Text without padding, quotes or typographic forms of digits, spaces and signs."""
    plain = pc.utf8_normalize(text.cast(pa.large_string()).fill_null(""), "NFKC")
    cells: pd.Series = pc.utf8_trim(plain, ' \t"\0').to_pandas()
    return cells.str.replace("−", "-")


def check_readable(
    cells: pd.Series, codes: Array, failed: Array | pd.Series, name: str, remedy: str
) -> None:
    """Refuse a column of which more than a stray cell, or one in a hundred, makes no sense.

    `cells` are the distinct ones. Those that `failed` and have no digit, such as `n/a`, are blanks.
    """
    unread = codes[np.append(failed & cells.str.contains(r"\d"), False)[codes]]
    if len(unread) > max(1, len(codes) / 100) or 0 < len(unread) == len(codes):
        raise ValueError(
            f"Cannot read {len(unread):,} of {len(codes):,} cells in the column {name!r}, such as "
            f"{cells.iloc[unread[0]][:60]!r}. {remedy}"
        )


def parse_ids(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """Each row's code, -1 where it has no id, and each code's id as text."""
    codes, values = distinct(column)
    if pa.types.is_integer(values.type):
        return codes, values.cast(pa.string()).to_pylist()
    ids = [_id_text(value) for value in values.to_pylist()]
    if "" in ids:
        codes = np.where(rows_with(codes, ids, {""}), -1, codes)
    return codes, ids


def _id_text(value: object) -> str:
    if value is None or value != value:
        return ""
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFC", text).replace("\0", "").strip()
    # Quotes that follow a space reach us unparsed.
    return text[1:-1] if text.startswith('"') and text.endswith('"') else text


def known_ids(ids: Sequence[str]) -> set[str]:
    """Leave out blanks, "N/A", and a -1 among positive numbers, which is a tracker's "no track"."""
    untracked = {"-1", "-1.0"}
    if untracked.isdisjoint(ids) or not all(id[:1].isdigit() for id in set(ids) - untracked - {""}):
        untracked = set()
    return set(ids) - untracked - {"", "N/A", "n/a", "#N/A"}


def joined_ids(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Join ids from several columns, as in `video1/7`. A row that lacks a part has none."""
    if len(parts) == 1:
        return parts[0]
    texts = []
    for codes, ids in map(parse_ids, parts):
        known = known_ids(ids)
        names = [spelt(id) if id in known else None for id in ids]
        texts.append(pa.array(names, pa.string()).take(pa.array(codes, mask=codes < 0)))
    return pa.chunked_array([pc.binary_join_element_wise(*texts, "/")])


def as_categorical(codes: Array, ids: list[str]) -> pd.Categorical:
    """Ids with sorted categories, all in use: integers if every id is plainly one, else text."""
    used = np.zeros(len(ids), bool)
    used[codes] = True
    names = [ids[code] for code in np.flatnonzero(used)]
    integers = [_as_integer(name) for name in names]
    labels = pd.Index(names, dtype="str") if None in integers else pd.Index(integers, dtype="int64")
    ranks, categories = pd.factorize(labels, sort=True)
    recode = np.zeros(len(ids), np.min_scalar_type(-len(ids) - 1))
    recode[used] = ranks
    return pd.Categorical.from_codes(recode[codes], categories, validate=False)


def spelt(id: str) -> str:
    """Give one spelling to an id that is plainly an integer, such as `7.0`."""
    return id if id.isdecimal() or (number := _as_integer(id)) is None else str(number)


def _as_integer(text: str) -> int | None:
    if not _INTEGER.fullmatch(text):
        return None
    number: int | Decimal = int(text) if text.isdecimal() else Decimal(text)
    return int(number) if number == int(number) and -(2**63) <= number < 2**63 else None


def parse_numbers(
    column: pa.ChunkedArray, name: str, decimal: str | None, degrees: bool = False
) -> Array:
    """A column as floats, NaN where a cell is blank or a word such as `n/a`.

    >>> parse_numbers(pa.chunked_array([["1.234,5", "−2,5", "n/a"]]), "x", None).tolist()
    [1234.5, -2.5, nan]
    """
    if pa.types.is_integer(column.type):
        column = column.cast(pa.float64(), safe=False)
    is_plain = decimal != "," or not is_text(column)
    if is_plain and (numbers := try_cast(column, pa.float64())) is not None:
        return np.asarray(numbers.to_numpy())
    codes, values = distinct(column)
    cells = tidy(values)
    text = cells.str.replace(r"[ '’°]", "", regex=True)
    if degrees:
        text = text.mask(cells.str.contains(r"\d[ °']+\d"), cells)  # minutes must not join up
        text = text.str.replace(r"^[NE]([\d.,]+)$|^([-+]?[\d.,]+)[NE]$", r"\1\2", regex=True)
        text = text.str.replace(r"^[SW]([\d.,]+)$|^[-+]?([\d.,]+)[SW]$", r"-\1\2", regex=True)
        # Degrees stay below a thousand, so a comma can only be the decimal mark.
        text, decimal = text.str.replace(",", "."), "."
    parsed = _with_either_mark(text, name, decimal)
    remedy = "Write plain numbers such as -12.5, or name another column."
    check_readable(cells, codes, np.isnan(parsed), name, remedy)
    return np.asarray(np.append(parsed, np.nan)[codes])


def _with_either_mark(text: pd.Series, name: str, decimal: str | None) -> Array:
    """Numbers whose decimal mark is a point or a comma, as the cells that are clear show."""
    point = text.str.replace(",", "").where(text.str.fullmatch(_WITH_POINT))
    comma = text.str.replace(".", "").str.replace(",", ".").where(text.str.fullmatch(_WITH_COMMA))
    point, comma = (
        pa.array(cells, pa.large_string()).cast(pa.float64()).to_pandas()
        for cells in (point, comma)
    )
    if decimal:
        return np.asarray(point if decimal == "." else comma)
    needs_point, needs_comma = (
        (point.isna() < comma.isna()).any(),
        (comma.isna() < point.isna()).any(),
    )
    unclear = text[((point - comma).abs() > 0) & (text.str.contains(",") | needs_comma)]
    if len(unclear) and needs_point == needs_comma:
        raise ValueError(
            f"In the column {name!r}, {unclear.iloc[0]!r} may have a decimal mark or a mark for "
            "thousands. Pass decimal=',' or decimal='.'."
        )
    return np.asarray(comma.fillna(point) if needs_comma else point)


def parse_kept(column: pa.ChunkedArray) -> pd.Series:
    """A kept column: numbers or truth if its text is plainly that (not `007`), else as it is."""
    values: pd.Series = column.to_pandas()
    if not is_text(column):
        return values
    text = values.str.strip().mask(lambda cells: cells == "")
    if len(found := {cell.lower() for cell in text.dropna().unique()}) and found <= _TRUTH.keys():
        return text.str.lower().map(_TRUTH).astype("boolean" if text.hasnans else bool)
    is_plain = text.dropna().str.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?").all()
    return pd.to_numeric(text) if is_plain else text
