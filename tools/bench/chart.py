"""Draws the documentation's charts from the JSON of the benchmarks.

python tools/bench/chart.py docs/measurements docs/pictures
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

Case = dict[str, Any]

FASTER, SLOWER = "#c8502b", "#8a8a8a"


def distinct(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def speed_label(cases: list[Case]) -> str:
    peers = distinct(case["peer"] for case in cases)
    cards = distinct(case["card"].removeprefix("NVIDIA ").split()[0] for case in cases)
    return f"times the speed of {' or '.join(peers)}, on an {' or '.join(cards)}"


def draw_bars(cases: list[Case]) -> Figure:
    """A bar for each case, the fastest on top."""
    cases = sorted(cases, key=lambda case: case["ratio"])
    figure, axes = plt.subplots(figsize=(8, 0.8 + 0.36 * len(cases)), layout="constrained")
    names = [f"{case['name']}, {case['dtype']}, n = {case['n']}" for case in cases]
    ratios = [case["ratio"] for case in cases]
    labels = [f"{case['ratio']:.1f}, in {case['seconds']:.2f} s" for case in cases]
    axes.bar_label(axes.barh(names, ratios, color=FASTER), labels, padding=4)
    axes.axvline(1, color="black", linewidth=1, linestyle="--")
    axes.set(xlabel=speed_label(cases), xlim=(0, 1.3 * max(ratios)))
    return figure


def draw_curves(cases: list[Case], dtypes: list[str]) -> Figure:
    """A panel for each type, with each routine's speedup against the order."""
    figure, panels = plt.subplots(
        1, len(dtypes), figsize=(9, 3.2), layout="constrained", sharey=True, squeeze=False
    )
    for axes, dtype in zip(panels[0], dtypes, strict=True):
        own = [case for case in cases if case["dtype"] == dtype]
        for name in distinct(case["name"] for case in own):
            ratios = {case["n"]: case["ratio"] for case in own if case["name"] == name}
            axes.plot(list(ratios), list(ratios.values()), marker="o", markersize=3, label=name)
        axes.axhline(1, color="black", linewidth=1, linestyle="--")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:.0f}")
        axes.set(title=dtype, xlabel="n")
        axes.legend(frameon=False)
    panels[0][0].set(ylabel=speed_label(cases).replace(",", ",\n"), ylim=(0, None))
    return figure


def draw_panels(cases: list[Case], key: str) -> Figure:
    """A panel for each shape, with a bar for each value of `key`, labelled with Lapilli's time."""
    shapes = distinct(case["shape"] for case in cases)
    names = distinct(case[key] for case in cases)
    columns = 3 if len(shapes) % 3 == 0 else 2
    rows = -(-len(shapes) // columns)
    size = 9, 0.3 + rows * (0.7 + 0.21 * len(names))
    figure, panels = plt.subplots(
        rows, columns, figsize=size, layout="constrained", sharey=True, squeeze=False
    )
    for axes, shape in zip(panels.flat, shapes, strict=False):
        own = [case for case in cases if case["shape"] == shape]
        for case in own:
            row, ratio = names.index(case[key]), case["ratio"] or 1
            axes.barh(row, ratio - 1, left=1, color=FASTER if ratio > 1 else SLOWER)
            speedup = ">" * case["ratio_is_lower_bound"] + f"{ratio:.{0 if ratio > 10 else 1}f}x"
            milliseconds = float(f"{1e3 * case['seconds']:.3g}")
            label = f" {speedup if case['ratio'] else 'peer fails'}, {milliseconds:g} ms"
            axes.text(max(ratio, 1), row, label, va="center", fontsize=8)
        widest = max(4, *(case["ratio"] or 1 for case in own))
        axes.axvline(1, color="black", linewidth=1)
        axes.set(xscale="log", xlim=(0.45, widest**1.9))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        count, _, order = shape.rpartition("x")
        axes.set_title(f"{count} of order {order}" if count else f"order {order}", fontsize=10)
        axes.set_yticks(range(len(names)), names)
    panels[0][0].invert_yaxis()
    figure.supxlabel(speed_label(cases), fontsize=10)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measurements", type=Path, help="the folder of JSON files")
    parser.add_argument("pictures", type=Path, help="the folder to write to")
    options = parser.parse_args()

    def read(name: str) -> list[Case]:
        report = json.loads((options.measurements / f"{name}.json").read_text())
        return [{"card": report.get("card"), **case} for case in report["cases"]]

    # With these, the same figures give the same file.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lapilli"})
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})
    eigen = [case for case in read("eigen") if case["peer"].startswith("cuSOLVER")]
    headlines = [case for case in eigen if (case["dtype"], case["n"]) == ("float64", 16384)]
    charts = {
        "speed": draw_bars(headlines + read("fast")),
        "eigen": draw_curves(eigen, ["float64", "complex64"]),
        "torch": draw_panels(read("torch"), "name"),
        "batches": draw_panels(read("batches"), "dtype"),
    }
    for name, figure in charts.items():
        figure.savefig(options.pictures / f"{name}.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
