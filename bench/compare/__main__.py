"""Compares Rondo with its peers. scripts/bench builds everything and then runs this."""
import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import growth
import plan
import report
import runs


def find_programs(build, nodes):
    """Names each peer that is missing, and leaves it out."""
    programs = [runs.Program("rondo", "rondo", [str(build / "rondo_workloads")])]
    for family in ("asio", "libuv", "tbb"):
        for path in sorted((build / "peers").glob(f"peer_{family}*")):
            programs.append(runs.Program(family, path.name.removeprefix("peer_"), [str(path)]))
    for node in filter(None, map(shutil.which, nodes)):
        version = subprocess.run([node, "--version"], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
        programs.append(runs.Program("node", f"node {version}", [node, str(Path(__file__).parents[1] / "peers/node.js")]))
    for family in report.PEERS.keys() - {program.family for program in programs}:
        print(f"{report.PEERS[family]} is missing, and is left out.", file=sys.stderr)
    return programs


def hardware():
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"


def choose_rows(parser, names):
    known = {row.name: [row] for rows in plan.SUITES.values() for row in rows}
    known |= plan.SUITES
    for name in set(names) - known.keys():
        parser.error(f"there is no suite or workload '{name}'; choose from {', '.join(known)}")
    return [row for name in names for row in known[name]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="where bench/ was built; the results are written there")
    parser.add_argument("what", nargs="*", default=["headline"], help="headline, wide, computation, or names of workloads")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every workload")
    parser.add_argument("--node", action="append", default=["node"], help="another Node to run too")
    parser.add_argument("--growth", action="store_true", help="compare Rondo with itself at ten times the size")
    arguments = parser.parse_intermixed_args()
    if arguments.rounds < 1 or not arguments.scale > 0:
        parser.error("--rounds and --scale must be positive")
    rows = choose_rows(parser, arguments.what)

    programs = find_programs(arguments.build, arguments.node)
    if arguments.growth:
        print(growth.table(growth.measure(programs[0], rows, arguments.rounds, arguments.scale)))
        return
    runs.run_interleaved(programs, rows, arguments.rounds, arguments.scale)
    results = [runs.summarise(programs, row) for row in rows]

    print(f"Nanoseconds per operation, the median of {arguments.rounds} rounds, on {hardware()}.\n")
    print(report.table(results))
    record = {"hardware": hardware(), "rounds": arguments.rounds, "scale": arguments.scale, "results": results}
    (arguments.build / "results.json").write_text(json.dumps(record, indent=1) + "\n")
    (arguments.build / "results.svg").write_text(report.chart(results))
    print(f"\nWrote results.json and results.svg in {arguments.build}.")


main()
