"""Checks the manual: its studies pass `gcmap check`, its commands and Python examples run, and its links resolve."""
import glob
import os
import re
import shlex
import sys
import tomllib
from pathlib import Path

import matplotlib
import pytest

from gcmap.__main__ import main as plot

matplotlib.use("agg")

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:mpirun -np (\d+) )?gcmap (.*)", re.MULTILINE)
PLACEHOLDER = """
    model = "logistic"
    run = { N = 10, steps = 100 }
    sweep = { a = [1.8, 1.9], eps = [0.1, 0.2] }
    trajectories = { maps = 2 }"""
# To keep the tests fast, these keys are capped in every example.
LARGEST = {"N": 100, "steps": 5000, "transient": 1000, "replicas": 2, "count": 3}


def blocks(page, *languages):
    return [(language, text) for language, text in FENCE.findall(page.read_text()) if language in languages]


def is_whole_study(text):
    tables = tomllib.loads(text)
    return "steps" in tables.get("run", {}) and ("model" in tables or "update" in tables)


def scaled_down(text):
    def cap(match):
        return match[1] + match[2] + str(min(int(float(match[3])), LARGEST[match[1]]))

    return re.sub(rf"\b({'|'.join(LARGEST)})( ?= ?)(\d[\d_.e]*)", cap, text)


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def test_every_study_passes_the_check(gcmap):
    written = [gcmap.write(f"{page.stem}-{k}.toml", text)
               for page in PAGES for k, (_, text) in enumerate(blocks(page, "toml")) if is_whole_study(text)]
    shipped = [path for path in ROOT.glob("inputs/**/*.toml") if path.parent.name != "models"]
    assert written and shipped
    for study in written + shipped:
        gcmap("check", study)


def run_command(gcmap, ranks, line, monkeypatch):
    words = [name for word in shlex.split(scaled_down(line), comments=True)
             for name in sorted(glob.glob(word)) or [os.path.expandvars(word)]]
    if words[0] == "plot":  # In this process, to avoid importing matplotlib for every plot.
        monkeypatch.setattr(sys, "argv", ["gcmap", *words, "--dpi", "30"])
        assert plot() == 0, line
    else:
        words = [gcmap.device if word == "gpu" else word for word in words]
        gcmap(*words, ranks=min(int(ranks or 1), 2))


@each_page([page for page in PAGES if blocks(page, "sh", "python")])
def test_the_examples_run(gcmap, page, monkeypatch):
    """Runs a page's examples in order. study.toml is the last study shown. Commands other than gcmap are skipped."""
    gcmap.enter(monkeypatch)
    monkeypatch.setenv("SCRATCH", ".")
    for path in ROOT.glob("inputs/**/*.toml"):
        for name in (path.relative_to(ROOT), path.name):
            gcmap.write(name, scaled_down(path.read_text()))
    for name in ("study.toml", "sweep.toml"):
        gcmap.write(name, PLACEHOLDER)
    if '"grid.h5"' in page.read_text():
        gcmap("run", "sweep.toml", "-o", "grid.h5")
    namespace = {}
    for language, text in blocks(page, "toml", "sh", "python"):
        if language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        elif language == "sh":
            for ranks, line in COMMAND.findall(text.replace("sbatch jobs/many_nodes.sbatch", "gcmap run")):
                run_command(gcmap, ranks, line, monkeypatch)
        elif is_whole_study(text):
            gcmap.write("study.toml", scaled_down(text))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page(PAGES)
def test_the_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", FENCE.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
