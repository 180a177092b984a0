"""How long the explorer takes to redraw, in a real browser.

    python benchmarks/explorer.py [FILE --step S --eps E ...]

The arguments are those of `clustlife explore`; without any, it shows the city. Each time runs
from a change of a widget's value in the page to the frame after the last change that the server
makes in answer. So it includes computing, sending, and painting in headless Chromium, which
shares the machine's cores with the server. The first change of each kind is not counted.
"""

import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

REPEATS = 10
TARGETS = "Targets: a slider change in 0.5 s on the buses, a time step in 0.2 s on the T-Drive day."
_CHANGE = """([name, steps]) => new Promise(resolve => {
    const page = Bokeh.documents[0]
    const models = [...page.all_models].filter(model => model.css_classes?.includes(name))
    const parts = models.flatMap(model => [...model.references()])
    const widget = parts.find(model => model.type == "Slider")
    let painted, quiet
    const changed = event => {
        if (event.model?.type.startsWith("Watchdog")) return  // It only asks if Python is there.
        if (event.model?.type != "ColumnDataSource" && !quiet) return  // Not yet the answer.
        requestAnimationFrame(() => requestAnimationFrame(() => painted = performance.now()))
        clearTimeout(quiet)
        quiet = setTimeout(() => {
            page.remove_on_change(changed)
            resolve((painted - start) / 1000)
        }, 2000)
    }
    page.on_change(changed, false)
    const start = performance.now()
    if (widget) widget.value += steps * widget.step
    else Bokeh.index.find_one(models[0]).shadow_el.querySelector("[aria-label='Next tick']").click()
})"""


def measure(address):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.goto(address, timeout=0)
        page.locator(".events tbody tr").first.wait_for(timeout=0)
        print(page.get_by_text(re.compile(r"trajectories, .* ticks")).inner_text().strip())
        for name in ("eps", "min_cluster", "min_shared", "tick"):
            steps = [1 if name == "tick" else (-1) ** k for k in range(REPEATS + 1)]
            times = [page.evaluate(_CHANGE, [name, step]) for step in steps][1:]
            print(f"{name:12} median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")


if __name__ == "__main__":
    command = [Path(sys.executable).with_name("clustlife"), "explore", "--no-browser"]
    with subprocess.Popen([*command, *sys.argv[1:]], stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = (re.search(r"http://\S+", line) for line in server.stdout)
            found = next(filter(None, lines), None) or sys.exit("The explorer did not start.")
            measure(found.group())
        finally:
            server.terminate()
    print(TARGETS)
