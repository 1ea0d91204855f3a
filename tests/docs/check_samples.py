"""Compiles every ```cpp sample in README.md and docs/*.md, as one translation unit. Nothing is linked or run.

Each sample has a namespace of its own, and errors point at its page and line.

- A sample that defines a function or a type is taken as it is. Any other is the body of a function: a plain one if it
  ends by returning, and otherwise a coroutine.
- A sample with no #include is an excerpt, and may use the chrono literals and the names fs, net, perf, tls, http and nats.
- What else it takes for granted goes in a comment just above its fence, and is compiled as the sample's first lines:
  <!-- given: std::uint16_t port = 0; void reload(); -->
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

OPTIONAL_MODULES = ["tls", "http", "nats"]
STANDARD_HEADERS = ["csignal", "cstdio", "iostream", "map"]

OPENING = re.compile(r"^[ \t]*```(?:cpp|c\+\+)\b", re.M)
SAMPLE = re.compile(
    r"(?:^[ \t]*<!-- given:(?P<given>(?:(?!-->).)*)-->\s*)?"
    r"^(?P<indent>[ \t]*)```(?:cpp|c\+\+)\b[^\n]*\n(?P<code>.*?)^[ \t]*```",
    re.M | re.S,
)
INCLUDE = re.compile(r"^#include .*$", re.M)
DEFINITION = re.compile(r"^(?:(?:struct|class|template)\b|\w[\w:<>,&* ]* \w+\([^()]*\) \{)", re.M)


@dataclass
class Sample:
    page: Path
    line: int
    code: str
    given: str
    given_line: int

    def uses(self, module):
        return re.search(rf"\b{module}::|<rondo/{module}\b", self.given + self.code) is not None

    def as_cpp(self, namespace, aliases):
        given = f'#line {self.given_line} "{self.page}"\n{self.given}\n'
        code = f'#line {self.line} "{self.page}"\n{INCLUDE.sub("", self.code)}'
        if self.code.startswith("template <>"):  # a namespace of ours cannot specialise Rondo's templates
            return given + code
        if DEFINITION.search(self.code):
            text = given + code
        elif re.search(r"^return\b", self.code, re.M):
            text = f"auto excerpt() {{\n{given}{code}}}\n"
        else:
            text = f"rondo::Promise<void> excerpt() {{\n{given}{code}co_return; }}\n"
        granted = "" if INCLUDE.search(self.code) else aliases
        return f"namespace {namespace} {{\n{granted}{text}}}\n"


def samples_of(page):
    text = page.read_text(encoding="utf-8")
    samples = [
        Sample(
            page,
            line=text.count("\n", 0, match.start("code")) + 1,
            code=re.sub(f"^{match['indent']}", "", match["code"], flags=re.M),
            given=match["given"] or "",
            given_line=text.count("\n", 0, match.start()) + 1,
        )
        for match in SAMPLE.finditer(text)
    ]
    if len(samples) != len(OPENING.findall(text)):
        sys.exit(f"{page}: a sample's fence is not closed")
    return samples


def translation_unit(samples, modules):
    headers = STANDARD_HEADERS + [f"rondo/{name}.hpp" for name in ["rondo", *modules]]
    includes = {f"#include <{header}>" for header in headers}
    includes.update(line for sample in samples for line in INCLUDE.findall(sample.code))
    aliases = "using namespace std::chrono_literals;\n"
    aliases += "".join(f"namespace {name} = rondo::{name};\n" for name in ["fs", "net", "perf", *modules])
    bodies = [sample.as_cpp(f"sample_{number}", aliases) for number, sample in enumerate(samples)]
    return "\n".join(sorted(includes) + bodies)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--without", action="append", default=[], choices=OPTIONAL_MODULES, help="a missing module")
    parser.add_argument("root", type=Path, help="the folder with README.md and docs/")
    parser.add_argument("unit", type=Path, help="where to write the translation unit")
    parser.add_argument("compiler", nargs="+", help="the compiler and its flags")
    arguments = parser.parse_args()

    pages = [arguments.root / "README.md", *sorted(arguments.root.glob("docs/*.md"))]
    found = [sample for page in pages for sample in samples_of(page)]
    samples = [sample for sample in found if not any(map(sample.uses, arguments.without))]
    if not samples:
        sys.exit(f"found no samples in {arguments.root}")

    modules = [module for module in OPTIONAL_MODULES if module not in arguments.without]
    arguments.unit.write_text(translation_unit(samples, modules), encoding="utf-8")
    print(f"compiling {len(samples)} samples; {len(found) - len(samples)} need a missing module", flush=True)
    # No warnings: the wrapping causes its own, such as for a main() that returns nothing.
    return subprocess.run([*arguments.compiler, "-fsyntax-only", "-w", arguments.unit], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
