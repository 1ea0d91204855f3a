"""The table and the chart."""
import math
from xml.sax.saxutils import escape

PEERS = {"asio": "Asio", "libuv": "libuv", "node": "Node", "tbb": "oneTBB"}


def nanoseconds(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def timing(figure, metric):
    """The median, and half the range of the rounds as a share of it."""
    if not figure:
        return ""
    times = [cpu if metric == "cpu" else wall for wall, cpu in figure["runs"]]
    return f"{nanoseconds(figure[metric])} ±{(max(times) - min(times)) / 2 / figure[metric]:.0%}"


def cells(result, peers):
    figures, best = result["figures"], result["best_peer"]
    cpu = " / ".join(nanoseconds(figures[family]["cpu"]) for family in ("rondo", best) if family)
    target = f"{result['target']:.2g}x" if result["target"] else ""
    return [result["name"], result["operation"],
            *(timing(figures.get(family), result["metric"]) for family in ("rondo", *peers)), cpu,
            f"{result['ratio']:.2f}x {PEERS[best]}" if best else "",
            target + {True: " met", False: " MISSED", None: ""}[result["met"]]]


def table(results):
    peers = [peer for peer in PEERS if any(peer in result["figures"] for result in results)]
    head = ["Workload", "One operation", "Rondo", *map(PEERS.get, peers), "CPU: Rondo / peer", "Speed-up", "Target"]
    return markdown(head, (cells(result, peers) for result in results))


def markdown(head, body):
    """A table that also reads well in a terminal."""
    rows = [head, *body]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def chart(results):
    """Bars of the speed-up on a logarithmic scale, from the line where Rondo and the peer are level."""
    results = [result for result in results if result["ratio"]]
    left, span, top, step = 130, 480, 50, 24
    ratios = [result["ratio"] for result in results]
    low, high = math.floor(math.log2(min([0.5, *ratios]))), math.ceil(math.log2(max([8, *ratios])))
    bottom = top + step * len(results)

    def x(ratio):
        return round(left + span * (math.log2(ratio) - low) / (high - low), 1)

    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{bottom + 30}" '
             'font-family="sans-serif" font-size="13" fill="#222">',
             '<rect width="100%" height="100%" fill="#fff"/>',
             f'<text x="{left}" y="20" font-weight="bold">Rondo\'s speed over the best peer</text>',
             f'<text x="{left}" y="38" fill="#666">The black mark is the target. Orange bars miss it.</text>']
    for power in range(low, high + 1):
        at = x(2**power)
        parts.append(f'<path d="M{at} {top}V{bottom}" stroke="{"#555" if power == 0 else "#ddd"}"/>'
                     f'<text x="{at}" y="{bottom + 18}" text-anchor="middle" fill="#666">{2**power:g}x</text>')
    for index, result in enumerate(results):
        y = top + step * index
        start, end = sorted((x(1), x(result["ratio"])))
        colour = "#e08a2e" if result["met"] is False else "#2f7fc1"
        parts.append(f'<text x="{left - 10}" y="{y + 16}" text-anchor="end">{escape(result["name"])}</text>'
                     f'<rect x="{start}" y="{y + 4}" width="{end - start:.1f}" height="16" fill="{colour}"/>'
                     f'<text x="{left + span + 12}" y="{y + 16}">{result["ratio"]:.1f}x {PEERS[result["best_peer"]]}</text>')
        if result["target"]:
            parts.append(f'<path d="M{x(result["target"])} {y + 2}v20" stroke="#000" stroke-width="2"/>')
    return "\n".join([*parts, "</svg>\n"])
