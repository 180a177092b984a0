"""How much of something this machine has room for, so that too much is refused at once."""

import psutil

_MOST_ROWS = 2**31 - 2  # Rows are numbered in 32 bits.


def most_rows(bytes_each: int) -> int:
    """How many things of this size fit into half of the memory that is free now."""
    return min(int(psutil.virtual_memory().available) // 2 // bytes_each, _MOST_ROWS)
