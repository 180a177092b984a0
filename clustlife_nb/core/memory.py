"""The one policy for memory, so that too much is refused at once.

A result may take half of the memory that is free now, since making it takes as much again.
"""

import psutil

_MOST_ROWS = 2**31 - 2  # Rows are numbered in 32 bits.


def most_bytes() -> int:
    """How large a result may be."""
    return int(psutil.virtual_memory().available) // 2


def most_rows(bytes_each: int) -> int:
    """How many things of this size a result may hold."""
    return min(most_bytes() // bytes_each, _MOST_ROWS)
