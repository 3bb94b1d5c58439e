"""Small studies that together use every feature of release 0.1.0, flows, windows and populations. fixtures/golden.json
holds the hashes of their results, so a study here must never change. For a new feature, add a new one."""
from fault_helpers import EVERYTHING

BUILT_IN = ["additive", "chimera", "circle", "henon", "kuramoto", "logistic", "ring", "rulkov", "standard", "tent"]

# Maps each name to the text of a study and the arguments that follow it on the command line.
STUDIES = {
    f"model {name}": (f"""
        model = "{name}"
        run = {{ N = 700, transient = 20, steps = 150, seed = 3 }}
        trajectories = {{ maps = 5, every = 30 }}
        lyapunov = {{ count = 1 }}
    """, []) for name in BUILT_IN
}

FUNCTIONS = """
    [parameters]
    a = 1.7
    b = "a/3 + 1/N"
    [initial]
    x = "uniform(-1, 1)"
    y = "cos(i)"
    [define]
    k = "floor(4*x)"
    logic = "(x < y) + 2*(k <= 0) + 4*(k == ceil(y)) + 8*(k != 1) + 16*(x > 0 and y >= b) + 32*(k or not y > 0)"
    angles = "tan(y) + atan(5*x) + atan2(y, 2 + x) + sin(3*x)*cos(pi*y)"
    smooth = "exp(-x**2) + log(2 + y) + tanh(x - 1) + (2 + x)^b + 2^y + (2 + x)^y + sqrt(2 + y) + x^5 + y/(2 - x)"
    [fields]
    A = "mean(x)"
    [update]
    x = "mod(a*x + 0.01*logic + 0.1*angles + 0.1*smooth + 0.1*A, 2 + 0.01*y) - 1"
    y = "where(x < A, -y, max(min(1 - 2*(b - x*y)^2, 1), -1)) + 0.01*sign(x)*abs(y) + 0.001*sin(t)"
    [observe]
    slope = "mean(diff(smooth + angles, x))"
    curvature = "mean(diff(diff(smooth + angles, y), y))"
    [run]
    N = 530
    transient = 10
    steps = 80
    [trajectories]
    last = 2
    [lyapunov]
    count = 2
"""

NOISE = """
    [quenched]
    omega = "0.01*cauchy()"
    gain = "1 + 0.1*normal() + 0*omega"
    [initial]
    x = "uniform(-1, 1) + 0.1*normal()"
    y = "x/2"
    slow = "mean(x) + 0.1*normal()"
    [fields]
    A = "mean(x + 0.1*uniform(-1, 1))"
    common = "0.1*normal() + 0.01*tanh(cauchy())"
    slow = "0.9*past(slow, 1) + 0.1*A"
    [update]
    x = "sin(2*gain*x + omega + common) + 0.1*slow + 0.05*normal()"
    y = "0.5*y + next(x)"
    [run]
    N = 1100
    steps = 100
    seed = "18446744073709551615"
    replicas = 3
    [trajectories]
    maps = 4
    every = 25
    variables = ["y", "omega", "gain"]
"""

LOGISTIC = 'model = "logistic"\nrun = { N = 40, transient = 50, steps = 300 }\n'

STUDIES |= {
    "functions": (FUNCTIONS, []),
    "functions in single precision": (FUNCTIONS, ["run.precision=single"]),
    "noise": (NOISE, []),
    "noise in single precision": (NOISE, ["run.precision=single", "lyapunov.count=1"]),
    "everything": (EVERYTHING, []),
    "everything in single precision": (EVERYTHING, ["run.precision=single"]),
    "everything swept": (EVERYTHING, ["sweep.a=[1.7, 2.5, 1.8]", "sweep.N=[40, 1600, 700]", "run.replicas=2"]),
    "reductions": ("""
        model = "logistic"
        run = { N = 20011, transient = 5, steps = 60 }
        [fields]
        total = "sum(x, where=i < N/3)"
        low = "min(x, where=mod(i, 2) == 0)"
        high = "max(x)"
        [observe]
        spread = "var(x)"
        upper = "std(x, where=x > A)"
        skewness = "mean(((x - mean(x))/std(x))^3)"
        nothing = "mean(x, where=i < 0)"
        width = "high - low + spread"
        ahead = "max(next(x) - shift(x, -3))"
    """, []),
    "extremes with an exponent": (LOGISTIC, ["fields.top=max(x) - min(x)", "update.x=0.9*f + 0.05*A + 0.01*top",
                                             "lyapunov.count=1"]),
    "far neighbours": (LOGISTIC, ["run.N=1030", "update.x=0.8*f + 0.1*(shift(f, 32) + shift(f, -31))",
                                  "lyapunov.count=3"]),
    "a swept delay with all exponents": (LOGISTIC, ["parameters.lag=1", "update.x=0.9*f + 0.1*past(A, lag)",
                                                    "sweep.lag=[0, 1, 5]", "sweep.N=[3, 6]", "lyapunov.count=all"]),
    "a spectrum": (LOGISTIC, ["lyapunov.count=all", "lyapunov.every=3"]),
    "conditional exponents": ('model = "henon"\nrun = { N = 9, transient = 30, steps = 400 }',
                              ["lyapunov.count=4", 'lyapunov.variables=["x"]', "lyapunov.every=2"]),
    "an exponent from a critical point": (LOGISTIC, ["initial.x=0", "lyapunov.count=1"]),
    "clusters": (LOGISTIC, ["run.N=200", "run.transient=2000", "sweep.eps={from=0.1, to=0.4, count=4}",
                            "parameters.a=1.8", "clusters.tolerances=[1e-12, 1e-6, 0.01]", "clusters.largest=5"]),
    "clusters of a second variable": ('model = "henon"\nrun = { N = 1200, steps = 500 }',
                                      ["clusters.tolerances=[1e-4]", "clusters.variable=y"]),
    "histograms": (LOGISTIC, ["run.N=3000", "quenched.q=normal()", "observe.spread=std(x + q)", "series.every=4",
                              "histogram.x={from=-0.9, to=1, bins=190}", "histogram.f={from=-1, to=1, bins=7}",
                              "histogram.q={from=-2, to=2, bins=9}", "histogram.A={from=0, to=0.6, bins=30}",
                              "histogram.spread={from=1, to=1.4, bins=11}"]),
    "averages": (LOGISTIC, ["average.x=x", "average.split=log(abs(diff(f, x)))",
                            "average.rate=x < 0 and next(x) >= 0", "series.last=0"]),
    "last records": (LOGISTIC, ["series.every=7", "series.last=9", "trajectories.maps=[39, 0, 17]",
                                "trajectories.every=11", "trajectories.last=3"]),
    "axes": (LOGISTIC, ["sweep.a={from=1.4, to=2, count=7}", "sweep.N={from=1, to=1000, count=4, log=true}",
                        "parameters.eps=0.1*a + 1/N", "trajectories.maps=3", "trajectories.last=1", "series.last=2"]),
    "a part": (LOGISTIC, ["sweep.N=[10, 600, 90, 35]", "sweep.a=[1.7, 1.8, 1.9]", "run.replicas=3", "--part", "2/5"]),
    "divergence": (LOGISTIC, ["sweep.a=[1.9, 2.1, 3]", "run.transient=0", "trajectories.maps=2", "lyapunov.count=1",
                              "average.x=x", "histogram.x={from=-1, to=1, bins=4}", "clusters.tolerances=[0.1]"]),
    "values from a file": (LOGISTIC, ['initial.x={file="given.h5", dataset="x"}',
                                      'quenched.a={file="given.h5", dataset="a"}', "trajectories.last=1"]),
}

# A flow with a delay, both kinds of noise, a common variable, neighbours, a reset, exponents and every time axis.
FLOW = """
    [parameters]
    K = 2
    lag = 6
    [quenched]
    omega = "1 + 0.3*normal()"
    [initial]
    theta = "uniform(0, 2)"
    [common]
    s = "mean(sin(theta))"
    [fields]
    C = "mean(cos(theta))"
    shared = "0.1*noise() + 0.1*sin(time)"
    [flow]
    theta = "omega + K*(s*cos(theta) - past(C, lag)*sin(theta)) + 0.1*sin(shift(theta, 1)) + shared + 0.2*noise()"
    s = "C - past(s, 3)"
    [reset]
    theta = "mod(theta, 2*pi)"
    [run]
    N = 1100
    dt = 0.05
    transient = 10
    steps = 120
    [series]
    every = 3
    [trajectories]
    maps = 4
    every = 7
    [histogram]
    theta = { from = 0, to = "2*pi", bins = 8, every = 25 }
    [lyapunov]
    count = 2
    every = 5
    interval = 20
    [clusters]
    tolerances = [0.01]
    every = 30
"""

STUDIES |= {
    "a flow": (FLOW, []),
    "a flow by heun in single precision": (FLOW, ["run.method=heun", "run.precision=single", "lyapunov.count=1"]),
}

# Two windows, one of them in an observable, and populations that straddle tiles, with a random matrix, a delay, a
# maximum, exponents and every kind of record.
COUPLED = """
    [parameters]
    a = 1.8
    eps = 0.1
    R = "floor(0.3*N)"
    [populations]
    sizes = [1, 30, 2, 45, 7, 3, 3, 3, 3, 12, 20]
    [matrices]
    W = "uniform(0, 2)/count"
    [initial]
    x = "uniform(-0.9, 0.9)"
    [define]
    f = "1 - a*x^2"
    near = "window(f, R)"
    [fields]
    A = "mean(f, by=population)"
    top = "max(x, by=population)"
    M = "mean(x)"
    [update]
    x = "(0.8 - eps)*f + eps*couple(W, A) + 0.1*near + 0.03*past(A, 2) + 0.01*(top + M) + 1e-4*normal()"
    [observe]
    spread = "std(x, by=population)"
    rough = "mean(abs(x - window(x, 2)))"
    [average]
    felt = "near + A"
    [run]
    N = 2100
    transient = 10
    steps = 60
    [series]
    every = 3
    [trajectories]
    maps = [0, 17, 511, 512, 699]
    every = 7
    variables = ["x", "near"]
    [histogram]
    A = { from = 0, to = 1, bins = 8 }
    [lyapunov]
    count = 2
    every = 5
"""

STUDIES |= {"a window and populations": (COUPLED, [])}
