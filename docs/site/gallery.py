"""The gallery's pictures, each drawn by the code that stands with it."""

import ast
import re
from itertools import count

import clustlife_nb as cl


def with_pictures(page, folder):
    """Run a page's Python, and put a picture before each block that ends in a plot."""
    names, numbers = {}, count(1)

    def illustrate(block):
        *before, last = ast.parse(block[1]).body
        plot = re.search(r"\.plot\.(\w+)\(", ast.unparse(last))
        exec(compile(ast.Module(before if plot else [*before, last], []), "gallery", "exec"), names)
        if not plot:
            return block[0]
        picture = f"{next(numbers)}-{plot[1]}.png"  # A plot may be shown more than once.
        cl.figures.save(eval(ast.unparse(last), names), folder / picture)
        target = f"generated/ds.clusters.plot.{plot[1]}"
        return (
            f"![The picture that plot.{plot[1]} draws]({folder.name}/{picture})\n\n"
            f"{block[0]}\n\nSee {{doc}}`{target}` for its options."
        )

    return re.sub(r"^```python\n(.*?)^```", illustrate, page, flags=re.DOTALL | re.MULTILINE)
