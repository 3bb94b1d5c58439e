"""Draws what `benchmark.py sizes` measured:  plot_rates.py rates.csv docs/rates.png"""
import sys

import numpy as np
from matplotlib.figure import Figure


def draw(table: str, picture: str) -> None:
    systems, maps, seconds = np.unique(np.loadtxt(table, delimiter=",", skiprows=1), axis=0).T
    rate = systems * maps / seconds
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    against_size, against_count = figure.subplots(1, 2, sharey=True)
    against_size.loglog(maps[systems == 1], rate[systems == 1], ".-")
    against_size.set(xlabel="maps in one system", ylabel="updates per second")
    for size in np.unique(maps[systems > 1]):
        against_count.loglog(systems[maps == size], rate[maps == size], ".-", label=f"of {size:,.0f} maps")
    against_count.set(xlabel="systems")
    against_count.legend(loc="lower right")
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    draw(*sys.argv[1:])
