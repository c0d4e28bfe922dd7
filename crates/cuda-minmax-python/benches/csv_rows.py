"""The CSV format that the benchmarks share."""

import statistics
from collections.abc import Sequence

CSV_HEADER = "job,type,setting,form,median_ns,min_ns,max_ns"


def format_row(job: str, dtype: str, setting: str, form: str, times_ns: Sequence[float]) -> str:
    spread = f"{statistics.median(times_ns):.0f},{min(times_ns):.0f},{max(times_ns):.0f}"
    return f"{job},{dtype},{setting},{form},{spread}"
