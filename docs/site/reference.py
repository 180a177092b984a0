"""The API reference: a page from each public docstring, under the name that users type."""

import inspect
import re

from sphinx.ext.napoleon import Config, NumpyDocstring

import clustlife_nb as cl
from clustlife_nb.accessor import Clusters
from clustlife_nb.reporting.tasks import EVERYDAY, SPECIALIST
from clustlife_nb.viz.plots import Plots

# Beside the methods of `ds.clusters`, whose groups are the package's own.
FIRST = {"cl": "From files and back"}
LAST = {
    "ds.clusters.plot": "Plots",
    "cl.figures": "Figures for print",
    "cl.datasets": "Bundled scenes",
    "cl.classroom": "Lessons",
}


def public_functions():
    """Give each public function by its name, such as `cl.read` or `ds.clusters.plot.map`."""
    modules = {"cl": cl} | {f"cl.{n}": getattr(cl, n) for n in ("datasets", "figures", "classroom")}
    found = {
        f"{at}.{n}": getattr(module, n) for at, module in modules.items() for n in module.__all__
    }
    for at, owner in ("ds.clusters", Clusters), ("ds.clusters.plot", Plots):
        found |= {f"{at}.{n}": value for n, value in vars(owner).items() if not n.startswith("_")}
    return {name: value for name, value in found.items() if inspect.isfunction(value)}


def overview():
    """List the functions under their headings, in MyST."""
    functions = public_functions()

    def of_owners(headings):
        return {
            heading: {
                name: inspect.getdoc(function).partition("\n")[0]
                for name, function in functions.items()
                if name.rpartition(".")[0] == owner
            }
            for owner, heading in headings.items()
        }

    def of_tasks(tasks):
        return {
            task: {f"ds.clusters.{m.name}": m.gives for m in methods if m.name != "plot"}
            for task, methods in tasks.items()
        }

    return (
        _sections("##", of_owners(FIRST) | of_tasks(EVERYDAY) | of_owners(LAST))
        + "\n## Specialist methods\n\nMost studies need none of these.\n"
        + _sections("###", of_tasks(SPECIALIST))
    )


def _sections(level, groups):
    text = ""
    for heading, group in groups.items():
        rows = [f"| {{py:obj}}`{name}` | {purpose} |" for name, purpose in group.items()]
        pages = [f"generated/{name}" for name in group]
        lines = [f"{level} {heading}", "", "| name | for |", "|---|---|", *rows, ""]
        lines += ["```{toctree}", ":hidden:", f":caption: {heading}", "", *pages, "```"]
        text += "\n" + "\n".join(lines) + "\n"
    return text


def write_pages(folder):
    """Write a page for each function. One that has not changed is left, for Sphinx to skip."""
    functions = public_functions()
    pages = {folder / f"{name}.rst": _page(name, functions) for name in functions}
    for path in set(folder.glob("*.rst")) - set(pages):
        path.unlink()
    for path, text in pages.items():
        if not path.exists() or path.read_text("utf-8") != text:
            path.write_text(text, "utf-8")


def _page(name, functions):
    parameters = list(inspect.signature(functions[name]).parameters.values())
    bare = [each.replace(annotation=each.empty) for each in parameters[name.startswith("ds.") :]]
    # As one list, or parameters that share a description would each repeat it.
    config = Config(napoleon_use_rtype=False, napoleon_use_param=False)
    body = str(NumpyDocstring(inspect.getdoc(functions[name]), config))

    def in_full(link):
        """Docstrings name their neighbours briefly."""
        short = link[1].removeprefix("xarray.Dataset.").removeprefix("clustlife_nb.")
        owners = name.rpartition(".")[0] + ".", "ds.clusters.", "ds.", "cl.", ""
        full = next((owner + short for owner in owners if owner + short in functions), link[1])
        return f":py:obj:`{full}`"

    body = re.sub(r":(?:py:)?obj:`([^`]+)`", in_full, body).replace("\n", "\n   ")
    title = f"{name}\n{'=' * len(name)}"
    return f"{title}\n\n.. py:function:: {name}{inspect.Signature(bare)}\n\n   {body}\n"
