"""A mistake in a flow or a common variable is refused before any work, with its file, its line and its cause."""
import pytest

FLOW = """[parameters]
K = 2
[initial]
x = 1
[common]
s = 0
[fields]
m = "mean(x)"
[flow]
x = "K*s - x"
s = "m - s"
[run]
N = 10
steps = 10
dt = 0.1
"""
MAP = FLOW.replace("[flow]", "[update]").replace("dt = 0.1\n", "")
HERE = "  # here"


def changed(study, line, new):
    assert study.count(f"{line}\n") == 1
    return study.replace(f"{line}\n", f"{new}{HERE}\n")


def added(study, table, entry):
    heading = f"[{table}]"
    return changed(study, heading, f"{heading}\n{entry}") if heading in study else f"{study}{heading}\n{entry}{HERE}\n"


# Maps each cause to a study, in which the line that the message must name is marked.
REFUSALS = {
    "both [update] and [flow]": f"{FLOW}[update]{HERE}\nx = 0\n",
    "both [update] and [flow], perhaps through its model": 'model = "logistic"\n' + changed(FLOW, "[flow]", "[flow]"),
    "run.dt is missing": changed(FLOW.replace("dt = 0.1\n", ""), "[run]", "[run]"),
    "run.dt must be above 0": changed(FLOW, "dt = 0.1", "dt = 0"),
    "choose from rk4, heun, euler": added(FLOW, "run", 'method = "leapfrog"'),
    "run.lookahead cannot be used with [flow]": added(FLOW, "run", "lookahead = 2"),
    "run.dt is set, but the study has no [flow]": added(MAP, "run", "dt = 0.1"),
    "run.method is set, but the study has no [flow]": added(MAP, "run", 'method = "euler"'),
    "[reset] needs [flow]": f"{MAP}[reset]{HERE}\nx = 0\n",
    "noise() needs [flow]": changed(MAP, 'x = "K*s - x"', 'x = "K*s + noise()"'),
    "noise() cannot be used in the initial value": changed(FLOW, "x = 1", 'x = "noise()"'),
    "noise() cannot be used in a reset": added(FLOW, "reset", 'x = "noise()"'),
    "next() cannot be used in a study with [flow]": added(FLOW, "observe", 'ahead = "mean(next(x))"'),
    "fields.m cannot depend on its own past": changed(FLOW, 'm = "mean(x)"', 'm = "mean(x) + past(m, 1)"'),
    "fields.b cannot depend on its own past": added(FLOW, "fields", 'a = "past(b, 2)"\nb = "a + m"'),
    "'dt' is the step of the integration": added(FLOW, "parameters", "dt = 0.1"),
    "'time' is t*dt": added(FLOW, "observe", 'time = "m"'),
    "'time' cannot be used in the initial value": changed(FLOW, "x = 1", 'x = "time"'),
    "would both write 'time_trajectory'": added(FLOW, "observe", 'time_trajectory = "m"'),
    "the field 'm' cannot be used in a reset": added(FLOW, "reset", 'x = "x - m"'),
    "mean() cannot be used in a reset": added(FLOW, "reset", 'x = "x - mean(x)"'),
    "'x' cannot be used in the reset of a common variable": added(FLOW, "reset", 's = "x"'),
    "'m' in [reset] is not a state variable": added(FLOW, "reset", "m = 0"),
    "the common variable 'r' has no formula in [flow]": added(FLOW, "common", "r = 0"),
    "the common variable 'r' has no formula in [update]": added(MAP, "common", "r = 0"),
    "'x' starts both in [common] and in [initial]": added(FLOW, "common", "x = 0"),
    "all variables are in [common]": changed(FLOW.replace("[initial]\nx = 1\n[common]", "[common]\nx = 1"),
                                             "[common]", "[common]"),
    "'i' cannot be used in the initial value of a common variable": changed(FLOW, "s = 0", 's = "i"'),
    "common.s must be a number or a formula": changed(FLOW, "s = 0", "s = [0, 1]"),
    "'x' cannot be used in the formula of a common variable": changed(FLOW, 's = "m - s"', 's = "x - s"'),
    "mean() cannot be used in the formula of a common variable": changed(MAP, 's = "m - s"', 's = "mean(x)"'),
    "'s' is a common variable, and has no value for each map": added(FLOW, "trajectories", 'variables = ["s"]'),
    "common variables cannot be perturbed alone": added(FLOW, "lyapunov", 'variables = ["s"]'),
}


@pytest.mark.parametrize("study", [FLOW, MAP], ids=["flow", "map"])
def test_the_studies_pass_without_their_mistakes(gcmap, study):
    gcmap("check", gcmap.write("study.toml", study))


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_mistake_is_refused(gcmap, cause):
    line = REFUSALS[cause].partition(HERE)[0].count("\n") + 1
    study = gcmap.write("study.toml", REFUSALS[cause])
    said = gcmap("run", study.name, expect=2).stderr
    assert said.startswith(f"gcmap: study.toml:{line}:") and cause in said, said
    assert list(gcmap.folder.iterdir()) == [study]
