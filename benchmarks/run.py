"""Time every tool through Processing, the command and Python, and every peer; print Markdown tables.

    python benchmarks/run.py                           everything (`make bench`)
    python benchmarks/run.py krige woe --size small    the cases and peer scripts with these in their names
    python benchmarks/run.py woe --keep                time these again, and keep the other saved results
    python benchmarks/run.py --print                   only the tables of the saved results

Tables go to standard output and progress to standard error. The exit status is 1 if a job failed.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from _interfaces import INTERFACES, Qgis, in_worker, through_command, through_python
from _tables import Record, as_markdown
from peers._timing import CACHE, Failure, run_process

from prospectivity.tools import tool_modules

HERE = Path(__file__).resolve().parent
SIZES = ("small", "large")
SMALL_RUNS = 1  # if more, the best counts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="parts of the names of tools or peer scripts")
    parser.add_argument("--only", choices=("tools", "peers"))
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--size", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--timeout", type=float, default=900, help="seconds that one job may take")
    parser.add_argument("--results", type=Path, default=CACHE / "bench.jsonl", help="saved after every job")
    parser.add_argument("--keep", action="store_true", help="keep the saved results of jobs that are not run again")
    parser.add_argument("--print", action="store_true", help="time nothing, and print the saved results")
    parser.add_argument("--folder", type=Path, default=HERE, help="the folder that holds cases/ and peers/")
    return parser.parse_args()


def is_chosen(name: str, options: argparse.Namespace) -> bool:
    return not options.names or any(part in name for part in options.names)


def time_peers(options: argparse.Namespace) -> Iterator[Record]:
    for script in sorted(options.folder.glob("peers/[!_]*.py")):
        if not is_chosen(script.stem, options):
            continue
        record: Record = {"kind": "peer", "name": script.stem}
        try:
            output = run_process([sys.executable, script], timeout=options.timeout).output
        except Failure as failure:
            output, record["error"] = failure.output, str(failure)
        record["comparisons"] = [json.loads(line) for line in output.splitlines() if line.startswith('{"job"')]
        if not record["comparisons"]:
            record.setdefault("error", "it printed no comparison")
        yield record


def time_tools(options: argparse.Namespace) -> Iterator[Record]:
    cases: dict[str, Path] = {}
    for file in sorted(options.folder.glob("cases/[!_]*.py")):
        try:
            cases |= dict.fromkeys(in_worker("list", options.timeout, file=file), file)
            yield {"kind": "cases", "name": file.name}
        except Failure as failure:
            yield {"kind": "cases", "name": file.name, "error": str(failure)}
    yield {"kind": "untimed", "name": "", "tools": sorted(tool_modules().keys() - {c.split(":")[0] for c in cases})}
    with closing(Qgis(options.timeout)) as qgis:
        for name in sorted(name for name in cases if is_chosen(name, options)):
            with tempfile.TemporaryDirectory(prefix="bench-") as folder:
                yield from time_case(name, cases[name], Path(folder), qgis, options)


def time_case(name: str, file: Path, folder: Path, qgis: Qgis, options: argparse.Namespace) -> Iterator[Record]:
    tool, prepared = name.split(":")[0], {}

    def parameters(size: str) -> dict[str, Any]:
        if size not in prepared:
            (folder / size).mkdir(exist_ok=True)
            job = {"file": file, "name": name, "folder": folder / size, "large": size == "large"}
            prepared[size] = in_worker("prepare", options.timeout, **job)
        return prepared[size]

    for size in options.size:
        runs = SMALL_RUNS if size == "small" else 1
        for interface in options.interface:
            record: Record = {"kind": "tool", "name": name, "size": size, "interface": interface}
            try:
                if interface == "python":
                    record |= through_python(tool, parameters("small"), parameters(size), runs, options.timeout)
                elif interface == "command":
                    record |= through_command(tool, parameters(size), runs, options.timeout)
                else:
                    record |= qgis.time(tool, parameters(size), runs)
            except Failure as failure:
                record["error"] = str(failure)
            yield record


def key_of(record: Record) -> tuple[str, ...]:
    return tuple(record.get(part, "") for part in ("kind", "name", "size", "interface"))


def main() -> int:
    options = parse_arguments()
    saved = (options.keep or options.print) and options.results.exists()
    lines = options.results.read_text().splitlines() if saved else []
    records = {key_of(record): record for record in map(json.loads, lines)}
    if not options.print:
        options.results.parent.mkdir(parents=True, exist_ok=True)
        stages = [
            stage for name, stage in (("peers", time_peers), ("tools", time_tools)) if options.only in (None, name)
        ]
        with open(options.results, "a" if options.keep else "w") as stream:
            for record in (record for stage in stages for record in stage(options)):
                records[key_of(record)] = record
                print(json.dumps(record), file=stream, flush=True)
                if record["kind"] in ("peer", "tool") or "error" in record:
                    outcome = record.get("error") or (f"{record['seconds']:.2f} s" if "seconds" in record else "done")
                    print(*filter(None, key_of(record)), outcome, file=sys.stderr, flush=True)
    print(as_markdown(list(records.values())))
    return int(any("error" in record for record in records.values()))


if __name__ == "__main__":
    sys.exit(main())
