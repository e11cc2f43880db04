"""Turns the measurements into Markdown tables and a chart."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

Results = dict[str, Any]


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(map(str, x))} |\n" for x in lines)


def _milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e3:.{2 if seconds > 1e-4 else 4}f}"


def ratios(section: Results, top: str = "ours", bottom: str = "twin") -> dict[str, float]:
    return {name: row[top] / row[bottom] for name, row in section.items() if bottom in row}


def _cells(values: dict[str, float], names: Iterable[str]) -> list[str]:
    """One for each name, and then the geometric mean."""
    mean = f"**{statistics.geometric_mean(values.values()):.2f}**" if values else ""
    return [*(f"{values[name]:.2f}" if name in values else "" for name in names), mean]


def _kernel_table(results: Results) -> str:
    times = results["kernels"]
    columns = {
        "Workload": [*times, "**Geometric mean**"],
        "Ours, ms": [*(_milliseconds(row["ours"]) for row in times.values()), ""],
        "Twin, ms": [*(_milliseconds(row.get("twin")) for row in times.values()), ""],
        "Ours / twin": _cells(ratios(times), times),
        "Ours / njit": _cells(ratios(times, bottom="njit"), times),
    }
    if "dpex" in results:
        columns["numba-dpex / twin"] = _cells(ratios(results["dpex"], top="dpex"), times)
    return _table("Kernel time", list(columns), zip(*columns.values()))


def _arc_table(counts: Results) -> str:
    def describe(row: Results, who: str) -> str:
        return f"{row[who]} (SIMD{row[f'{who}_simd']}{', spills' * row[f'{who}_spills']})"

    rows = [[name, describe(row, "ours"), describe(row, "twin")] for name, row in counts.items()]
    rows.append(["**Geometric mean**", "", ""])
    cells = _cells(ratios(counts), counts)
    header = ["Workload", "Ours", "Twin", "Ours / twin"]
    return _table("Arc instructions", header, ([*row, cell] for row, cell in zip(rows, cells)))


def _overhead_rows(section: Results) -> Iterator[list[str]]:
    for name, row in section.items():
        ours, baseline = row["ours"], row["baseline"]
        yield [name, _milliseconds(ours), _milliseconds(baseline), f"{ours / baseline:.2f}"]


def markdown(results: Results) -> str:
    parts = [f"Device: {results['device']}\n"]
    if "kernels" in results:
        parts.append(_kernel_table(results))
    if "arc" in results:
        parts.append(_arc_table(results["arc"]))
    header = ["Measure", "Ours, ms", "Baseline, ms", "Ratio"]
    for key, title in (("first_call", "First call"), ("overheads", "Overheads")):
        if key in results:
            parts.append(_table(title, header, _overhead_rows(results[key])))
    if "growth" in results:
        rows = (
            [name, _milliseconds(row["seconds"]), f"{row['peak_bytes'] / 2**20:.1f}"]
            for name, row in results["growth"].items()
        )
        parts.append(_table("Growth", ["Kernel", "To SPIR-V, ms", "Peak, MiB"], rows))
    return "\n".join(parts)


def draw(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    times = results["kernels"]
    series = {
        "OpenCL C twin": ratios(times),
        "numba.njit(parallel=True)": ratios(times, bottom="njit"),
    }
    figure = Figure(figsize=(8, 1.5 + 0.4 * len(times)), layout="constrained")
    axes = figure.subplots()
    for shift, (label, values) in zip((-0.2, 0.2), series.items()):
        places = [list(times).index(name) + shift for name in values]
        axes.bar_label(axes.barh(places, list(values.values()), 0.4, label=label), fmt=" %.2f")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(yticks=range(len(times)), yticklabels=list(times), title=results["device"])
    axes.set_xlabel("numba-spirv's time over the other's (lower is better)")
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=120)
