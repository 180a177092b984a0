"""Phrases that summaries, errors and plots share."""


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "cluster"), counted(1200, "trajectory"), counted(2, "stray")
    ('1 cluster', '1,200 trajectories', '2 strays')
    """
    plural = noun[:-1] + "ies" if noun.endswith("ry") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def no_such_cluster(id: int) -> ValueError:
    return ValueError(f"There is no cluster {id}. ds.clusters.lifetimes() lists them all.")
