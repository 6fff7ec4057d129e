"""The results that scripts/bench has stored."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]

KIB = 1 << 10
MIB = 1 << 20

RUN_START = re.compile(r"# (\d{4}-\S+Z) ")

# The route that a step's name promises. A figure from the other route would be mislabelled.
IS_DIRECT = {"direct": True, "relay": False}

# Up to here a slot on the direct route copies with its own threads (docs/transfers.md).
OWN_BYTES_PER_THREAD = KIB


class ReportError(Exception):
    """Something that the user can put right."""


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str
    note: str = ""

    def __str__(self) -> str:
        return f"{number(self.value)} {self.unit}" + (f" ({self.note})" if self.note else "")


def number(value: float) -> str:
    """Three figures, and never an exponent."""
    return f"{value:,.{0 if value >= 100 or value == int(value) else 1 if value >= 10 else 2}f}"


def size_text(size: int) -> str:
    """In the largest unit that states it exactly."""
    for unit, name in [(MIB, "MiB"), (KIB, "KiB")]:
        if size >= unit and size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size:,} B"


def doubling(least: int, most: int) -> list[int]:
    return [least << shift for shift in range((most // least).bit_length())]


def route_of(step: str) -> str:
    """Empty if the name promises none."""
    return next((part for part in step.split(".") if part in IS_DIRECT), "")


def way_of(row: Row) -> str:
    threads = row["threads"]
    parts = [row["variant"], f"{threads:,} thread{'s' * (threads != 1)}" if threads else ""]
    return ", ".join(part for part in parts if part)


class Results:
    """The steps that passed in the latest run. Where a case was measured in several ways, the best counts."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise ReportError(
                f"{folder} holds no results; run scripts/bench, or name their folder with --out"
            )
        machine = folder / "machine.txt"
        self.machine = machine.read_text().splitlines() if machine.exists() else []
        self._logs: dict[str, str] = {}
        self._rows: dict[str, list[Row]] = {}
        self._missed_routes: set[str] = set()
        logs = {log: log.read_text(errors="replace") for log in sorted(folder.glob("*.log"))}
        runs = {log: start[1] for log, text in logs.items() if (start := RUN_START.match(text))}
        latest = max(runs.values(), default=None)
        for log, run in runs.items():
            if run == latest and logs[log].endswith("# passed\n"):
                self._read(log, logs[log])

    def is_empty(self) -> bool:
        return not self._logs

    def has_dmap(self) -> bool | None:
        """None if no step had a slot."""
        return next((row["dmap"] for rows in self._rows.values() for row in rows if "dmap" in row), None)

    def _read(self, log: Path, text: str) -> None:
        self._logs[log.stem] = text
        path = log.with_suffix(".json")
        if not path.exists():
            return
        try:
            data = json.loads(path.read_text())
            route = route_of(log.stem)
            promised = IS_DIRECT.get(route)
            if promised is None or data["job"].get("direct", promised) == promised:
                self._rows[log.stem] = [data["job"] | row for row in data["results"]]
            else:
                self._missed_routes.add(route)
        except (ValueError, KeyError, TypeError) as error:
            raise ReportError(f"{path} is not a benchmark's JSON ({error}); run that step again") from error

    def rows(self, step: str, *tests: str, size: int | None = None) -> list[Row]:
        """A step's name also stands for those that continue it, as `mpi` does for `mpi.bound`."""
        return [
            row
            for name, rows in self._rows.items()
            if step in (name, name.rpartition(".")[0])
            for row in rows
            if row["test"] in tests and size in (None, row.get("bytes"))
        ]

    def sizes(self, step: str, test: str) -> list[int]:
        return sorted({row["bytes"] for row in self.rows(step, test)})

    def quickest(self, step: str, test: str, size: int) -> Row | None:
        rows = self.rows(step, test, size=size)
        if step == "latency.direct":  # its peer is one NVSHMEM block, so the helper kernel must take no part
            rows = [row for row in rows if size <= row["threads"] * OWN_BYTES_PER_THREAD]
        return min(rows, key=lambda row: row["p50_us"], default=None)

    def latency(self, step: str, test: str = "ping-pong", size: int = 8, legs: int = 1) -> Figure | None:
        row = self.quickest(step, test, size)
        return Figure(legs * row["p50_us"], "µs", way_of(row)) if row else None

    def of_variant(
        self, step: str, test: str, variant: str, key: str, size: int | None = None
    ) -> float | None:
        """For a test whose variants are different things, of which the best must not stand for the others."""
        rows = self.rows(step, test, size=size)
        return min((row[key] for row in rows if row["variant"] == variant), default=None)

    def bandwidth(self, step: str, test: str, size: int) -> Figure | None:
        row = max(self.rows(step, test, size=size), key=lambda row: row["mb_per_s"], default=None)
        return Figure(row["mb_per_s"] / 1e3, "GB/s", way_of(row)) if row else None

    def message_rate(self, step: str, *tests: str, calls: str | None = None) -> Figure | None:
        rows = [row for row in self.rows(step, *tests, size=8) if calls in (None, row["variant"])]
        row = max(rows, key=lambda row: row["messages_per_s"], default=None)
        return Figure(row["messages_per_s"] / 1e6, "M/s", f"{row['test']}, {row['variant']}") if row else None

    def printed(self, step: str, pattern: str) -> re.Match[str] | None:
        """For the samples, which write no JSON. The pattern starts a line.

        Nor does a sample say which route it took, so it is taken to have missed any that a benchmark missed.
        """
        if route_of(step) in self._missed_routes:
            return None
        return re.search(f"^{pattern}", self._logs.get(step, ""), re.MULTILINE)

    def sample_rate(self, step: str) -> Figure | None:
        line = self.printed(step, r"rate: ([0-9.e+]+) ([^(\n]+) \(")
        return Figure(float(line[1]), line[2]) if line else None
