#!/usr/bin/env python3
"""Runs a benchmark's tests with --json, and checks that its figures are all there and agree with each other.

Usage: check_json.py TEST[,TEST...] ROWS COMMAND...
"""

import json
import math
import subprocess
import sys
from typing import Any


def check_row(row: dict[str, Any]) -> None:
    if row["test"] == "memory":
        assert row["ranks"] > 0 and row["host_bytes"] > 0, row
    elif row["test"] == "structures":
        assert row["node_bytes"] > 0 and row["most_unmatched"] > row["unmatched_per_slot"] > 0, row
    else:
        assert row["rounds"] > 0 and 0 < row["p50_us"] <= row["p99_us"], row
    assert all(figure > 0 for key, figure in row.items() if key.endswith("_us")), row
    if "messages_per_s" in row:
        assert row["messages_per_s"] > 0, row
        assert math.isclose(row["mb_per_s"] * 1e6, row["messages_per_s"] * row["bytes"]), row
    if "hidden_percent" in row:
        assert 0 <= row["hidden_percent"] <= 100 and row["p50_us"] >= row["alone_us"] > 0, row


def main() -> None:
    tests, count, *command = sys.argv[1:]
    output = subprocess.run([*command, "-t", tests, "--json"], stdout=subprocess.PIPE, check=True).stdout
    rows = json.loads(output)["results"]
    assert list(dict.fromkeys(row["test"] for row in rows)) == tests.split(","), rows
    assert len(rows) == int(count), (len(rows), rows)
    for row in rows:
        check_row(row)


if __name__ == "__main__":
    main()
