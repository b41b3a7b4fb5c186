"""Prints the rows of the benchmark's tables, and remembers which targets were missed."""
import sys

missed = []


def figure(series, scale, unit):
    if series.failure:
        print(series.failure, file=sys.stderr)
    if not series.values:
        return "failed"
    return (f"{series.median * scale:.4g} ± {series.spread * scale:.2g} {unit}"
            + (" (some runs failed)" if series.failure else ""))


def row(work, results, scale, unit, meaning, ratio, target):
    """The ratio is a function of the medians."""
    medians = {tool: series.median for tool, series in results.items() if series.values}
    value = ratio(medians) if len(medians) == len(results) or "lo2s" in medians else float("nan")
    met = value <= target and not results["lo2s"].failure
    if not met:
        missed.append(work)
    figures = ", ".join(f"{tool} {figure(series, scale, unit)}" for tool, series in results.items())
    print(f"| {work} | {figures} | {value:.3g} {meaning} | {target}{'' if met else ', missed'} |",
          flush=True)


def added_to_uftraces(medians):
    return (medians["lo2s"] - medians["plain"]) / (medians["uftrace"] - medians["plain"])


def times_plain(medians):
    return medians["lo2s"] / medians["plain"]


def plain_row(work, measured, value, meaning, target):
    """For a figure that has no peer."""
    if not value <= target:
        missed.append(work)
    print(f"| {work} | {measured} | {value:.3g} {meaning} | "
          f"{target}{'' if value <= target else ', missed'} |", flush=True)
