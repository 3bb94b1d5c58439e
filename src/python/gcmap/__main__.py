"""The command `gcmap plot`, which the gcmap program runs as `python -m gcmap plot`."""

import argparse
import sys
from pathlib import Path

import matplotlib

from .errors import InputError
from .plots import plot
from .plots.kinds import KINDS
from .plots.options import REDUCTIONS, SCALES

_EXAMPLES = """
examples:
  gcmap plot result.h5
  gcmap plot result.h5 --kind return-map -o map.pdf
  gcmap plot result.h5 --kind series,spacetime --at t=1000:1200
  gcmap plot grid.h5 --quantity A_var --scale log
  gcmap plot grid.h5 --at a=1.9,eps=0.1
  gcmap plot network.h5 --kind spectrum --at population=3
  gcmap plot sizes.h5 --quantity lyapunov --fit log,power
  gcmap plot samples.h5 --quantity lyapunov --against a,eps"""


def _parser() -> argparse.ArgumentParser:
    commands = argparse.ArgumentParser(prog="gcmap")
    parser = commands.add_subparsers(dest="command", required=True).add_parser(
        "plot", description="Plot a result, in a way chosen from its contents.",
        epilog="kinds:\n" + "".join(f"  {name:15}{kind.summary}\n" for name, kind in KINDS.items()) + _EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, metavar="FILE", help="a result of gcmap run")
    parser.add_argument("-o", "--output", type=Path, metavar="PICTURE",
                        help="png, pdf or svg; default: FILE's name with .png, in the working directory")
    parser.add_argument("-k", "--kind", action="append", help="one or more, a panel each")
    parser.add_argument("-q", "--quantity", action="append", metavar="NAME",
                        help="the datasets to draw, such as A, x, A_var, clusters or lyapunov")
    parser.add_argument("--at", action="append", metavar="AXIS=VALUE",
                        help="the nearest point on an axis, or a range FROM:TO; t counts steps, and a flow's "
                             "time is t*dt")
    parser.add_argument("--reduce", choices=REDUCTIONS,
                        help="over the replicas; default: the mean of a statistic, the first replica of a record")
    parser.add_argument("--scale", choices=SCALES, help="of the quantity; default: what suits it")
    parser.add_argument("--fit", action="append", metavar="LAW",
                        help="log, power or both: fits a limit + c/ln N, or a limit + c/N^gamma, against N")
    parser.add_argument("--against", action="append", metavar="NAME",
                        help="the one or two parameters of [points] on the axes; default: the first that vary")
    parser.add_argument("--title", help="default: the study's title, and the point that is shown")
    parser.add_argument("--dpi", default=150, help="default: 150")
    return commands


def main() -> int:
    options = _parser().parse_args()
    output = options.output or Path(options.file.stem + ".png")
    matplotlib.use("agg")
    try:
        plot(options.file, output, kind=options.kind, quantity=options.quantity, at=options.at,
             reduce=options.reduce, scale=options.scale, fit=options.fit, against=options.against,
             title=options.title, dpi=options.dpi)
    except (InputError, OSError) as error:
        print(f"gcmap: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    print(output)
    return 0


if __name__ == "__main__":
    sys.exit(main())
