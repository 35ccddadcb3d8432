"""Draws the benchmarks' JSON records as one SVG chart. Usage: chart.py RECORD... >chart.svg"""

import json
import sys
from html import escape
from typing import Iterator

SHOWN = ("Pack", "Verify a release", "Verify installed files", "Install",
         "Fetch the cuBLAS wheel", "Install the cuBLAS wheel's files", "Start to first")
PEERS = ("pigz", "Python", "7zz", "openssl", "unzip", "uv", "plain", "the program")
WIDTH, LEFT, LONGEST, LINE = 760, 250, 400, 20
OURS, THEIRS = "#2a78d6", "#9a9a94"


def text(x: float, line: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{line * LINE:.0f}" {style}>{escape(words)}</text>'


def panel(title: str, seconds: dict[str, float], top: float) -> Iterator[str]:
    yield text(12, top, title, 'font-weight="bold"')
    for line, (name, taken) in enumerate(seconds.items(), 1):
        length = LONGEST * taken / max(seconds.values())
        yield text(LEFT - 8, top + line, name, 'text-anchor="end"')
        yield (f'<rect x="{LEFT}" y="{(top + line) * LINE - 11:.0f}" width="{length:.0f}" '
               f'height="14" fill="{THEIRS if name.startswith(PEERS) else OURS}"/>')
        yield text(LEFT + length + 6, top + line, f"{1000 * taken:,.0f} ms")


def main() -> None:
    parts = [text(12, 1, "Median time; shorter is better. Each group has its own scale.")]
    top = 2.5
    for path in sys.argv[1:]:
        with open(path) as file:
            record = json.load(file)
        parts.append(text(12, top, record["machine"], 'fill="#666"'))
        top += 1.2
        for row in record["rows"]:
            if row["title"] in SHOWN or row["title"].startswith(SHOWN[-1]):
                seconds = {name: taken for name, taken in row["seconds"].items()
                           if not name.startswith("earlier")}
                parts += panel(row["title"], seconds, top)
                top += len(seconds) + 1.5
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top * LINE:.0f}" '
          'font-family="sans-serif" font-size="12" fill="#222">',
          '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
