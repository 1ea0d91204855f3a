"""Runs Rondo and its peers in turns, and sums the runs up."""
import statistics
import subprocess
import sys
from dataclasses import dataclass, field


@dataclass
class Program:
    family: str  # rondo, asio, libuv, node or tbb
    label: str
    command: list[str]
    runs: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # wall and CPU, by workload

    def report(self, workload, scale):
        """The numbers that it prints: none for a workload that it does not have."""
        command = [*self.command, "--scale", str(scale), workload]
        return [*map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[1:])]

    def run(self, workload, scale):
        if numbers := self.report(workload, scale):
            self.runs.setdefault(workload, []).append(tuple(numbers[:2]))

    def figure(self, workload):
        if workload not in self.runs:
            return None
        wall, cpu = zip(*self.runs[workload])
        return {"program": self.label, "wall": statistics.median(wall), "cpu": statistics.median(cpu),
                "runs": self.runs[workload]}


def run_interleaved(programs, rows, rounds, scale):
    """Within a round all programs run one workload before any runs the next, so they meet the same machine."""
    workloads = list(dict.fromkeys(name for row in rows for name in (row.rondo_workload, row.name)))
    steps = [(number, workload) for number in range(rounds) for workload in workloads]
    for done, (number, workload) in enumerate(steps):
        start, end = ("\r\033[K", "") if sys.stderr.isatty() else ("", "\n")
        print(f"{start}[{done + 1}/{len(steps)}] round {number + 1}: {workload}", end=end, file=sys.stderr, flush=True)
        first = number % len(programs)
        for program in programs[first:] + programs[:first]:
            program.run(workload, scale)
    print(file=sys.stderr)


def summarise(programs, row):
    """Each family is represented by its fastest program."""
    metric = "cpu" if row.by_cpu else "wall"
    figures = {}
    for program in programs:
        figure = program.figure(row.rondo_workload if program.family == "rondo" else row.name)
        if figure and (program.family not in figures or figure[metric] < figures[program.family][metric]):
            figures[program.family] = figure
    best = min((peer for peer in row.peers if peer in figures), key=lambda peer: figures[peer][metric], default=None)
    ratio = figures[best][metric] / figures["rondo"][metric] if best else None
    return {"name": row.name, "operation": row.operation, "metric": metric, "figures": figures, "best_peer": best,
            "ratio": ratio, "target": row.target, "met": ratio >= row.target if ratio and row.target else None}
