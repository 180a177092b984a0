"""From files and tables to clean fixes."""

from typing import Any

import pandas as pd

from clustlife_nb.io.fixes import as_fixes


def read(source: Any, **columns: str) -> pd.DataFrame:
    """Read clean fixes from a CSV file, a Parquet file or a DataFrame."""
    if not isinstance(source, pd.DataFrame):
        source = (pd.read_parquet if str(source).endswith(".parquet") else pd.read_csv)(source)
    return as_fixes(source.rename(columns={name: role for role, name in columns.items()}))
