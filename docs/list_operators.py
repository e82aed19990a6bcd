#!/usr/bin/env python3
"""Rewrites the table of operators in onnx.md from the tables that the library looks them up in."""

import re
from pathlib import Path

PAGE = Path(__file__).with_name("onnx.md")
TABLES = Path(__file__).parents[1] / "src" / "model" / "lower" / "operators"
HEADING = "| Kind | Operators |\n|---|---|\n"
KINDS = {
    "Layers": ["layers", "einsum"],
    "Attention and recurrence": ["attention", "recurrent"],
    "Reductions and norms": ["reductions"],
    "Elementwise": ["elementwise", "functions", "fused"],
    "Movement": ["views", "movement"],
    "Indexing": ["indexing", "compaction"],
    "Quantisation": ["quantization", "quantized_layers"],
    "Sampling": ["sampling"],
    "Signals": ["signal"],
    "Constants and random numbers": ["sources", "random"],
    "Control flow and sequences": ["control"],
}


def registered(stem: str, prefix: str = "") -> list[str]:
    rows = (TABLES / f"{stem}.c").read_text().partition("\nconst model_operator ")[2]
    return re.findall(rf'^    \{{{prefix}"(\w+)",', rows, re.MULTILINE)


def table() -> str:
    stems = sorted(path.stem for path in TABLES.glob("*.c"))
    if stems != sorted(stem for group in KINDS.values() for stem in group):
        raise ValueError(f"KINDS must name each file of {TABLES} once")
    rows = {kind: [name for stem in group for name in registered(stem)] for kind, group in KINDS.items()}
    rows["ONNX Runtime's, in `com.microsoft`"] = [name for stem in stems for name in registered(stem, "ONNX_RUNTIME ")]
    return HEADING + "".join(f"| {kind} | {', '.join(sorted(names))} |\n" for kind, names in rows.items())


if __name__ == "__main__":
    before, _, rest = PAGE.read_text().partition(HEADING)
    PAGE.write_text(before + table() + "\n" + rest.partition("\n\n")[2])
