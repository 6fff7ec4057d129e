"""Prints the table of targets from stored results, or writes it and the rest into docs/performance.md."""

import argparse
import sys
from pathlib import Path

from model import model
from plots import plots
from results import ReportError, Results
from tables import (
    bandwidth_table,
    cg_table,
    collective_table,
    cuda_aware_table,
    every_collective_table,
    exchange_table,
    jacobi_table,
    latency_table,
    nonblocking_collective_table,
    rate_table,
    sample_table,
    solver_call_table,
    target_table,
    window_table,
)


def with_section(page: str, name: str, text: str) -> str:
    begin, end = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise ReportError(f"performance.md lacks the lines {begin} and {end}; put them back")
    return f"{before}{begin}\n{text}\n{end}{after}"


def write_docs(results: Results, docs: Path) -> None:
    if results.is_empty():
        raise ReportError("no step has passed, so there is nothing to write; run scripts/bench first")
    pictures = plots(results)

    def picture(name: str, text: str) -> str:
        return f"![{text}](images/{name}.svg)" if name in pictures else "Not measured."

    latency, bandwidth = (
        picture(name, f"The {name} by message size; baselines are dashed")
        for name in ("latency", "bandwidth")
    )
    collectives = [
        every_collective_table(results),
        picture("collectives", "Each collective by size, on one GPU"),
        picture("collectives-direct", "Each collective by size, over two processes on the direct route"),
        nonblocking_collective_table(results),
        collective_table(results),
    ]
    sections = {
        "targets": target_table(results),
        "latency": f"{latency}\n\n{latency_table(results)}",
        "bandwidth": f"{bandwidth}\n\n{bandwidth_table(results)}",
        "cuda-aware": cuda_aware_table(results),
        "rate": rate_table(results),
        "collectives": "\n\n".join(collectives),
        "exchanges": exchange_table(results),
        "windows": window_table(results),
        "solver-calls": solver_call_table(results),
        "samples": sample_table(results),
        "jacobi": jacobi_table(results),
        "cg": cg_table(results),
        "model": model(results),
    }
    path = docs / "performance.md"
    page = path.read_text(encoding="utf-8")
    for name, text in sections.items():
        page = with_section(page, name, text)
    (docs / "images").mkdir(exist_ok=True)
    for name, svg in pictures.items():
        (docs / "images" / f"{name}.svg").write_text(svg, encoding="utf-8")
    path.write_text(page, encoding="utf-8")
    print(f"wrote {path} and {len(pictures)} plot(s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder that scripts/bench filled")
    parser.add_argument("--docs", type=Path, help="the folder of performance.md")
    arguments = parser.parse_args()
    try:
        results = Results(arguments.results)
        if arguments.docs:
            write_docs(results, arguments.docs)
        else:
            print(target_table(results))
    except (ReportError, OSError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
