"""Checks the manual: its studies pass `gcmap check`, its commands and Python examples run, and its links resolve."""
import glob
import math
import os
import re
import shlex
import sys
import tomllib
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from gcmap.__main__ import main as plot

matplotlib.use("agg")

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:mpirun -np (\d+) )?gcmap (.*)", re.MULTILINE)
JOB_ARRAY = re.compile(r"^array=\$\(sbatch .* jobs/array.sbatch (.*)\)$", re.MULTILINE)
MERGE_JOB = re.compile(r"^sbatch .* jobs/merge.sbatch (\w+)\.h5", re.MULTILINE)
TUTORIAL = ROOT / "docs/tutorial.md"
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
    return "steps" in tables.get("run", {}) and ("model" in tables or "update" in tables or "flow" in tables)


def scaled_down(text):
    def cap(match):
        return match[1] + match[2] + str(min(int(float(match[3])), LARGEST[match[1]]))

    return re.sub(rf"\b({'|'.join(LARGEST)})( ?= ?)(\d[\d_.e]*)", cap, text)


def name_of(study):
    """The file that a study's first line names, if it does."""
    named = re.match(r"# (\w+\.toml)\n", study)
    return named and named[1]


def without_slurm(text):
    """Replaces each job script by the commands that it runs. test_jobs.py submits the scripts themselves."""
    text = JOB_ARRAY.sub(r"gcmap run \1 --resume --part 0/2\ngcmap run \1 --resume --part 1/2", text)
    text = MERGE_JOB.sub(r"gcmap merge \1.part*.h5 -o \1.h5", text)
    return text.replace("sbatch jobs/many_nodes.sbatch", "gcmap run")


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def test_every_study_passes_the_check(gcmap):
    written = [gcmap.write(name_of(text) or f"{page.stem}-{k}.toml", text)
               for page in PAGES for k, (_, text) in enumerate(blocks(page, "toml")) if is_whole_study(text)]
    shipped = [path for path in ROOT.glob("inputs/**/*.toml") if path.parent.name != "models"]
    assert written and shipped
    for study in written + shipped:
        gcmap("check", study)


def run_command(gcmap, ranks, line, monkeypatch):
    words = [name for word in shlex.split(line, comments=True)
             for name in sorted(glob.glob(word)) or [os.path.expandvars(word)]]
    if words[0] == "plot":  # In this process, to avoid importing matplotlib for every plot.
        monkeypatch.setattr(sys, "argv", ["gcmap", *words, "--dpi", "30"])
        assert plot() == 0, line
    else:
        words = [gcmap.device if word == "gpu" else word for word in words]
        gcmap(*words, ranks=min(int(ranks or 1), 2))


def run_examples(gcmap, text, monkeypatch, scale=scaled_down):
    """Runs the examples in order, and returns the variables of their Python code. A study goes to the file that it
    names, else to study.toml. Commands other than gcmap and the job scripts are skipped."""
    namespace = {}
    for language, block in FENCE.findall(text):
        if language == "python":
            exec(compile(block, "the example", "exec"), namespace)
        elif language == "sh":
            for ranks, line in COMMAND.findall(without_slurm(block)):
                run_command(gcmap, ranks, scale(line), monkeypatch)
        elif language == "toml" and is_whole_study(block):
            gcmap.write(name_of(block) or "study.toml", scale(block))
    return namespace


@each_page([page for page in PAGES if blocks(page, "sh", "python") and page != TUTORIAL])
def test_the_examples_run(gcmap, page, monkeypatch):
    gcmap.enter(monkeypatch)
    monkeypatch.setenv("SCRATCH", ".")
    for path in ROOT.glob("inputs/**/*.toml"):
        for name in (path.relative_to(ROOT), path.name):
            gcmap.write(name, scaled_down(path.read_text()))
    for name in ("study.toml", "sweep.toml"):
        gcmap.write(name, PLACEHOLDER)
    if '"grid.h5"' in page.read_text():
        gcmap("run", "sweep.toml", "-o", "grid.h5")
    run_examples(gcmap, page.read_text(), monkeypatch)


def mean_reversal_time(spins, J=1.5, h=0.15):
    """For the tutorial's magnet, from the Markov chain of the number of up spins while it is at most half."""
    up = np.arange(spins // 2 + 1)
    chance = (1 + np.tanh(J * (2 * up[:, np.newaxis] / spins - 1) + h)) / 2
    steps = np.array([float(math.comb(spins, k)) for k in up]) * chance**up * (1 - chance) ** (spins - up)
    return np.linalg.solve(np.eye(len(up)) - steps, np.ones(len(up)))[0]


def test_the_tutorial_finds_what_it_says(gcmap, monkeypatch):
    """Only the job on the cluster is scaled down."""
    gcmap.enter(monkeypatch)
    laptop, cluster = re.split(r"^## .*cluster$", TUTORIAL.read_text(), flags=re.MULTILINE)
    notebook = run_examples(gcmap, laptop, monkeypatch, scale=str)
    assert sorted(glob.glob("*.png")) == sorted(re.findall(r"\(tutorial/(\w+\.png)\)", laptop))

    ordered = 1.0
    for _ in range(100):
        ordered = math.tanh(1.5 * ordered)
    loop, fold = notebook["loop"].m_mean, 1.5 / 3**0.5 - math.atanh(1 / 3**0.5)
    assert f"±{ordered:.3f}" in laptop and f"±{fold:.4f}" in laptop
    np.testing.assert_allclose(loop.sel(h=0), [-ordered, ordered], atol=0.005)
    np.testing.assert_allclose([loop.h[loop[0] > 0].min(), loop.h[loop[1] < 0].max()], [fold, -fold], atol=0.015)
    unstable = notebook["axes"].lines[-1].get_ydata()[0]
    assert math.tanh(1.5 * unstable + 0.12) == pytest.approx(unstable, abs=3e-4)
    np.testing.assert_array_equal(notebook["basins"].m[:, -1] > 0, notebook["starts"] > unstable)

    times = gcmap.open("escape.h5").reversed_at
    exact = [mean_reversal_time(int(spins)) for spins in times.N]
    assert "| mean lifetime | " + " | ".join(f"{time:.0f}" for time in exact) + " |" in cluster
    # The times are nearly exponential, so the mean of 100 has a relative error of 0.1.
    np.testing.assert_allclose(times[:3].mean("replica"), exact[:3], rtol=0.35)
    assert (times[:3] > 0).all() and (times[-1] == -1).any()

    run_examples(gcmap, cluster, monkeypatch)
    np.testing.assert_array_equal(gcmap.open("escape.h5").replica, range(LARGEST["replicas"]))
    assert Path("escape.pdf").exists()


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
