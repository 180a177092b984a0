"""The site, from the README, the pages in this folder and the notebooks, where they lie.

sphinx-build -W -c docs . build/site
"""

import os
import re
import shutil
import sys
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.util import logging

import clustlife_nb as cl

sys.path.insert(0, str(Path(__file__).with_name("site")))
import gallery
import reference

project = html_title = "clustlife_nb"
release = cl.__version__
extensions = ["myst_nb"]
root_doc = "README"
include_patterns = ["*.md", "*/README.md", "docs/*.md", "docs/generated/*", "notebooks/*.ipynb"]
exclude_patterns = ["build", ".*", "notebooks/manual"]
default_role = "code"
myst_heading_anchors = 4

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 300
os.environ["TQDM_DISABLE"] = "1"  # A page would keep every frame of a progress bar.
# The widgets' script would come from the web, so the lessons show their still pictures.
nb_ipywidgets_js = {}
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]
suppress_warnings = ["mystnb.unknown_mime_type"]  # HoloViews sends its own kinds beside the HTML.

html_theme = "pydata_sphinx_theme"
html_theme_options = {
    "header_links_before_dropdown": 8,
    "navbar_align": "left",
    # The notebooks' plots need the room.
    "secondary_sidebar_items": {
        "README": ["page-toc"],
        "docs/*": ["page-toc"],
        "notebooks/*": [],
        "docs/generated/*": [],
    },
}
html_context = {"default_mode": "light"}
html_sidebars = {
    name: [] for name in ("README", "docs/getting-started", "docs/ideas", "docs/gallery")
}
html_sidebars["docs/generated/lessons"] = []
html_static_path = ["site/static"]
html_css_files = ["site.css"]
html_copy_source = html_show_copyright = False

GENERATED = Path(__file__).with_name("generated")
# Sphinx's tables of contents are added here, so that the pages still read well on a git host.
CONTENTS = {
    "README": [
        "Getting started <docs/getting-started>",
        "Ideas <docs/ideas>",
        "Guide <docs/guide>",
        "Gallery <docs/gallery>",
        "Notebooks <notebooks/README>",
        "Lessons <docs/generated/lessons>",
        "API <docs/api>",
    ],
    "notebooks/README": ["[0-9]*"],
}
# What readers search for, and the page that must then come first. A search finds an entry by half
# of its letters or more, so "leaders" also serves "leader".
SOUGHT = {
    "docs/chance": ["permutation test", "significance"],
    "docs/parameters": ["uncertainty", "how sure", "GPS errors", "sensitivity", "two radii"],
    "docs/places": ["jams", "traffic jams", "queues"],
    "docs/rates": ["day and night", "nocturnal"],
    "docs/social": ["leaders", "leadership", "initiators"],
    "docs/survival": ["how long groups last", "how long do groups last"],
}
LESSONS = """# Lessons

These lessons on the 14 relations run in the browser. They are
<a href="../../lessons.html">one file</a>, which you can hand to a class.

<iframe class="lessons" src="../../lessons.html" title="Lessons"></iframe>
"""


def generate(app):
    GENERATED.mkdir(exist_ok=True)
    (GENERATED / "lessons.md").write_text(LESSONS, "utf-8")
    reference.write_pages(GENERATED)


def complete(app, name, source):
    """Add to a page what only the site has."""
    text, contents = source[0], CONTENTS.get(name, [])
    if name == "docs/guide":
        contents = re.findall(r"^- \[.*?\]\((.*?)\.md\)", text, re.MULTILINE)
        contents = [page for page in contents if page not in ("getting-started", "ideas")]
    elif name == "docs/gallery":
        text = gallery.with_pictures(text, GENERATED)
    elif name == "docs/api":
        text += reference.overview()
    elif name.startswith("notebooks/"):
        text = text.replace("](manual/", "](../docs/")
    if contents:
        text += "\n```{toctree}\n:hidden:\n:glob:\n\n" + "\n".join(contents) + "\n```\n"
    source[0] = text


def refuse_warnings(app, doctree):
    """A warning that a notebook prints or logs is a warning of the build."""
    for output in doctree.findall(nodes.literal_block):
        if "stderr" in output["classes"] and "warning" in output.astext().lower():
            logging.getLogger(__name__).warning(output.astext(), location=output)


def say_it_is_a_copy(app, doctree):
    if app.env.docname.startswith("notebooks/") and app.env.docname != "notebooks/README":
        text = f"To move its sliders, run {app.env.docname}.ipynb in JupyterLab."
        note = nodes.note("", nodes.paragraph(text=f"This is a copy of the notebook. {text}"))
        doctree.next_node(nodes.section).insert(1, note)


def add_to_search(app, doctree):
    """The search puts a main entry of the index before all that it finds in the text."""
    if words := SOUGHT.get(app.env.docname):
        doctree += addnodes.index(entries=[("single", each, "", "main", None) for each in words])


def finish(app, error):
    if not error and app.builder.format == "html":
        cl.classroom.write_lessons(app.outdir / "lessons.html")
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app):
    app.connect("builder-inited", generate)
    app.connect("source-read", complete)
    app.connect("doctree-read", refuse_warnings)
    app.connect("doctree-read", say_it_is_a_copy)
    app.connect("doctree-read", add_to_search)
    app.connect("build-finished", finish)
