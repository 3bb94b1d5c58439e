"""The command line: help, options, defaults, provenance, and mistakes."""
import re
import shlex
import sys
import tomllib

import pytest

STUDY = """
    model = "logistic"
    [run]
    N = 1500
    steps = 20
"""
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture(autouse=True)
def study(gcmap):
    gcmap.write("studies/study.toml", STUDY)
    return "studies/study.toml"


@pytest.mark.parametrize("command", ["run", "check", "merge", "models", "info", "selftest"])
def test_each_command_is_listed_and_has_examples_and_documented_options(gcmap, command):
    assert re.search(rf"^  {command} ", gcmap("help").stdout, re.MULTILINE)
    usage, examples = gcmap(command, "--help").stdout.split("Examples:")
    assert f"gcmap {command}" in examples
    manual = (gcmap.root / "docs/commands.md").read_text()
    assert [option for option in re.findall(r"--[a-z]+", usage) if option not in manual] == []


def test_version_names_the_libraries_and_gpu_support(gcmap):
    assert re.fullmatch(r"gcmap \d+\.\d+\.\d+\nlibraries: .*MPI.*HDF5 .*\nGPU: .+\n", gcmap("--version").stdout)


@pytest.mark.parametrize("words, message", [
    ("", "no command"),
    ("rnu STUDY", "'run'"),
    ("STUDY", "gcmap run studies/study.toml"),
    ("info a.h5 b.h5", "'b.h5' is one argument too many"),
    ("--quiet run STUDY", "the command comes first"),
    ("run", "INPUT is required"),
    ("run missing.toml", "missing.toml"),
    ("run STUDY --resmue", "'--resume'"),
    ("run STUDY --resume --overwrite", "excludes"),
    ("run STUDY --device GPU", "'gpu'"),
    ("run STUDY --device cpu --exchange nccl", "--exchange nccl is for GPUs"),
    ("run STUDY --device cpu --kernel resident", "--kernel is for GPUs"),
    ("run STUDY --threads 0", "from 1 to"),
    ("run STUDY --walltime 12", "30min"),
    ("run STUDY --part 4/4", "from 0 to 3"),
    ("run STUDY --part 4", "K/M"),
    ("run STUDY -o --resume", "expected FILE"),
    ("run STUDY -o STUDY --overwrite", "the study itself"),
    ("run STUDY parameters.epz=0.2", "eps"),
    ("run STUDY parameters.steps=5", "[run]"),
    ("run STUDY --steps 5", "run.steps"),
    ("run STUDY --ranks 2", "an option of `gcmap check`"),
    ("check STUDY --ranks 1.5", "whole number"),
    ("models logistc", "'logistic'"),
    ("info STUDY", "study.toml"),
    ("merge STUDY", "--output is required"),
])
def test_a_mistake_is_reported_with_its_cause_and_writes_nothing(gcmap, study, words, message):
    failed = gcmap(*words.replace("STUDY", study).split(), expect=2)
    assert message in failed.stderr
    assert [path.name for path in gcmap.folder.iterdir()] == ["studies"]


def test_the_result_is_named_after_the_input_and_records_its_provenance(gcmap, study):
    words = ["run", study, "fields.A=mean(f) + 0", "--device", gcmap.device, "--threads", "1"]
    gcmap(*words, ranks=2, env={"SLURM_JOB_ID": "42", "SLURM_JOB_END_TIME": "4000000000"})
    attributes = gcmap.open("study.h5").attrs
    assert shlex.split(attributes["command"]) == ["gcmap", *words]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", attributes["date"])
    assert (int(attributes["ranks"]), attributes["job_id"]) == (2, "42")
    assert re.fullmatch("2 x .+ on 1 node", attributes["devices"]) and "HDF5" in attributes["libraries"]
    assert "A_mean" in gcmap("info", "study.h5").stdout


def test_info_shows_the_model_its_size_and_its_parameters(gcmap, study):
    gcmap("run", study, "parameters.eps=0.25", "sweep.a=[1.8, 1.9]")
    shown = " ".join(gcmap("info", "study.h5").stdout.split())
    for part in ("model logistic", "N = 1500", "steps = 20", "a swept", "eps = 0.25", "update x = (1 - eps)*f + eps*A"):
        assert part in shown
    gcmap("run", study, "define.f=1 - a*x^4", "sweep.N=[3, 4]", "--overwrite")
    shown = " ".join(gcmap("info", "study.h5").stdout.split())
    assert "logistic" not in shown and "f = 1 - a*x^4" in shown and "N swept" in shown
    assert "gcmap info" in gcmap("run", "study.h5", expect=2).stderr


def test_overrides_may_follow_options_and_the_last_option_counts(gcmap, study):
    quiet = gcmap("run", study, "-o", "a.h5", "sweep.a=[1.8,1.9]", "--quiet", "run.steps=5", "-o", "b.h5")
    assert quiet.output == ""
    assert gcmap.open("b.h5").A.sizes == {"a": 2, "t": 6}


def test_parts_have_default_names_and_merge_once_under_mpirun(gcmap, study):
    for part in ("0/2", "1/2"):
        gcmap("run", study, "sweep.a=[1.8,1.9]", "--part", part)
    merged = gcmap("merge", "study.part1.h5", "study.part0.h5", "-o", "study.h5", ranks=2)
    assert merged.stdout.count("merged") == 1
    gcmap.assert_same("study.h5", gcmap.run(study, "sweep.a=[1.8,1.9]"))


def test_divergence_is_exit_3(gcmap, study):
    assert gcmap.run(study, "parameters.a=4", expect=3).diverged_at > 0


def test_without_a_gpu_auto_says_why_and_gpu_fails(gcmap, study):
    assert re.search(r"^device: .*\(no GPU: .+\)$", gcmap("run", study, "--device", "auto", env=NO_GPU).stdout, re.M)
    failed = gcmap("run", study, "--device", "gpu", "-o", "gpu.h5", env=NO_GPU, ranks=2, expect=1)
    assert failed.stderr.count("--device gpu was asked for, but there is no GPU: ") == 1
    assert not (gcmap.folder / "gpu.h5").exists()


def test_bad_input_is_found_before_the_gpu_is_looked_for(gcmap, study):
    for mistake in ("run.N=0", "--part=0/2", "--output=nowhere/study.h5"):
        gcmap("run", study, mistake, "--device", "gpu", env=NO_GPU, expect=2)
    gcmap.write("study.h5", "someone's data")
    assert "--overwrite" in gcmap("run", study, "--device", "gpu", env=NO_GPU, expect=2).stderr


def test_check_plans_for_an_h100_without_a_gpu_or_mpi(gcmap, study):
    broken_mpi = NO_GPU | {"OMPI_MCA_pml": "none_such"}
    assert "H100" in gcmap("check", study, "run.N=1e11", "--ranks", 16, env=broken_mpi).stdout
    assert "ranks" in gcmap("check", study, "run.N=1e11", env=broken_mpi, expect=2).stderr
    assert "2 threads" in gcmap("check", study, "--device", "cpu", "--threads", 2).stdout
    assert [path.name for path in gcmap.folder.iterdir()] == ["studies"]


def test_a_printed_model_runs_as_the_built_in_one(gcmap, study):
    assert re.search("^logistic +Kaneko", gcmap("models").stdout, re.MULTILINE)
    text = gcmap("models", "logistic").stdout
    assert "x" in tomllib.loads(text)["update"]
    gcmap.write("mine.toml", text)
    gcmap.assert_same(gcmap.run("mine.toml", "run.N=1500", "run.steps=20"), gcmap.run(study))


def test_a_model_printed_to_a_full_disk_is_an_error(gcmap):
    gcmap("models", "logistic", wrapper=["sh", "-c", 'exec "$@" >/dev/full', "sh"], expect=1)


def test_plot_finds_its_package_and_passes_arguments_unchanged(gcmap, study):
    gcmap("run", study)
    gcmap("plot", "study.h5", "--kind", "series", "-o", "a $b; c.png", env={"PYTHONPATH": ""})
    assert (gcmap.folder / "a $b; c.png").read_bytes().startswith(b"\x89PNG")


def test_plot_says_what_is_missing(gcmap):
    assert "no-python does not run" in gcmap("plot", "a.h5", env={"GCMAP_PYTHON": "no-python"}, expect=1).stderr
    bare = gcmap.write("bare-python", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    bare.chmod(0o755)
    assert "pip install xarray" in gcmap("plot", "a.h5", env={"GCMAP_PYTHON": str(bare)}, expect=1).stderr
