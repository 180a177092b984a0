"""Phrases that summaries, errors and plots share."""

import re


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "cluster"), counted(1200, "trajectory"), counted(2, "stray")
    ('1 cluster', '1,200 trajectories', '2 strays')
    """
    plural = noun[:-1] + "ies" if noun.endswith("ry") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def printable(text: str) -> str:
    r"""Text with its control characters spelt out, since no font or XML file can hold them.

    >>> print(printable("a\x01b"))
    a\x01b
    """
    unfit = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    return re.sub(unfit, lambda found: ascii(found[0])[1:-1], text)


def no_such_cluster(id: int) -> ValueError:
    return ValueError(f"There is no cluster {id}. ds.clusters.lifetimes() lists them all.")
