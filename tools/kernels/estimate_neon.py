#!/usr/bin/env python3
"""Estimates the speed of the NEON inner loops with llvm-mca, as GCC and clang compile them for AArch64.

Prints Markdown tables, and fails if a loop spills registers. The figures come from LLVM's models, not from hardware.
"""

import argparse
import heapq
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ITERATIONS = 200
# Before this version, LLVM describes Neoverse V2 with another core's model.
OLDEST_LLVM = 17

ARITHMETIC = r"(f(mla|mls|mul|add|sub)|sdot) v"
MULTIPLY_ADD = r"fmla v"
VECTOR_STORE = r"st(u?r q|p q|[1-4] )"
FLOAT16_OR_CALL = r"fcvtl|fcvt s\d+, h|bl "
BRANCH = r"(b|b\.?(?:eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)|[ct]bn?z) .*?(\.L\w+)$"


@dataclass(frozen=True)
class Core:
    name: str
    model: str
    vector_pipes: int  # 128-bit multiply-adds in a cycle


A55, V2 = CORES = (Core("A55", "cortex-a55", 1), Core("V2", "neoverse-v2", 4))


@dataclass(frozen=True)
class Table:
    work: str
    rate: str


SHARES = Table("Vector operations", "share of peak")
PRODUCTS = Table("Multiply-adds", "in a cycle")
MOVES = Table("Bytes stored", "bytes a cycle")
READS = Table("Bytes loaded", "bytes a cycle")
ELEMENTS = Table("Elements", "cycles for each")


@dataclass(frozen=True)
class Loop:
    """Of a function's loops that hold `marker` and not `without`, the one with the most of it in a basic block."""

    title: str
    source: str
    function: str
    marker: str
    without: str = FLOAT16_OR_CALL
    has_array: bool = False  # its stack accesses are meant
    products: int = 0  # for each `marker`, where its speed is given in multiply-adds
    elements: int = 0  # likewise
    cores: tuple[Core, ...] = CORES  # those that have its instructions

    @property
    def table(self) -> Table:
        if self.products or self.elements:
            return PRODUCTS if self.products else ELEMENTS
        return {"gemm.c": SHARES, "reduce.c": READS}.get(self.source, MOVES)


LOOPS = (
    Loop("GEMM tile, 6x16", "gemm.c", "full_tiles", MULTIPLY_ADD),
    Loop("GEMM tile, 6x12", "gemm.c", "triple_tiles", MULTIPLY_ADD),
    Loop("GEMM tile, 6x8", "gemm.c", "double_tiles", MULTIPLY_ADD),
    Loop("GEMM tile, 6x4", "gemm.c", "single_tiles", MULTIPLY_ADD),
    Loop("GEMM tile, 2x32", "gemm.c", "short_tiles", MULTIPLY_ADD),
    Loop("Depthwise 3x3", "gemm.c", "filter_3_by_1", MULTIPLY_ADD),
    Loop("Depthwise 3x3, stride 2", "gemm.c", "filter_3_by_2", MULTIPLY_ADD),
    Loop("Depthwise 5x5", "gemm.c", "filter_5_by_1", MULTIPLY_ADD),
    Loop("Depthwise 5x5, stride 2", "gemm.c", "filter_5_by_2", MULTIPLY_ADD),
    Loop("Depthwise 7x7", "gemm.c", "filter_7_by_1", MULTIPLY_ADD),
    Loop("Groups 3x3", "gemm.c", "filter_groups_3_by_1", MULTIPLY_ADD),
    Loop("Winograd GEMM", "gemm.c", "multiply_band", MULTIPLY_ADD),
    Loop("Winograd inputs", "gemm.c", "transform_patches", ARITHMETIC, has_array=True),
    Loop("Winograd filters", "gemm.c", "transform_filters", ARITHMETIC),
    Loop("Winograd outputs", "gemm.c", "band_epilogue", ARITHMETIC, without=r"fm(ax|in)|fcm|bl ", has_array=True),
    Loop("Stencil, one filter", "gemm.c", "sum_one_filter", MULTIPLY_ADD),
    Loop("Stencil, two filters", "gemm.c", "sum_two_filters", MULTIPLY_ADD),
    Loop("Stencil, three filters", "gemm.c", "sum_three_filters", MULTIPLY_ADD),
    Loop("One row, packed weights", "gemm.c", "packed_gemv", MULTIPLY_ADD),
    Loop("One row, plain weights", "gemm.c", "run_row", MULTIPLY_ADD),
    Loop("Dot products", "gemm.c", "run_dots", MULTIPLY_ADD),
    Loop("Small matrices", "gemm.c", "multiply_wide", MULTIPLY_ADD),
    Loop("Matrices of 4x4", "gemm.c", "run_small", MULTIPLY_ADD),
    Loop("Deep products", "gemm.c", "run_deep", MULTIPLY_ADD),
    Loop("Attention tile", "gemm.c", "multiply_queries", MULTIPLY_ADD),
    Loop("Recurrence", "gemm.c", "multiply_states", MULTIPLY_ADD),
    Loop("Peak of `dlprim bench`", "gemm.c", "multiply_adds", MULTIPLY_ADD),
    Loop("Integer depthwise 3x3", "gemm.c", "filter_bytes_3_by_1", "smlal2? ", without="ldr s", products=4),
    Loop("Integer depthwise 3x3, halves", "gemm.c", "filter_bytes_3_by_1", "smlal2? ", without="ldr d", products=4),
    Loop("Integer depthwise 3x3, stride 2", "gemm.c", "filter_bytes_3_by_2", "smlal2? ", without="ldr s", products=4),
    Loop("Integer depthwise 5x5", "gemm.c", "filter_bytes_5_by_1", "smlal2? ", without="ldr s", products=4),
    Loop("float64 GEMM", "wide_gemm.c", "multiply", "fmul v", products=2),
    Loop("int32 GEMM", "wide_gemm.c", "multiply", "mla v", products=4),
    Loop("Add", "map.c", "add_f32", VECTOR_STORE),
    Loop("Exp", "map.c", "exp_f32", VECTOR_STORE),
    Loop("Sigmoid", "map.c", "sigmoid_f32", VECTOR_STORE),
    Loop("GELU", "map.c", "gelu_f32", VECTOR_STORE),
    Loop("Max pool, channels last", "reduce.c", "pixels", "fmax v"),
    Loop("Max pool, down planes", "reduce.c", "planes", "fmax v", without=r"st|uzp|fcvt|bl "),
    Loop("Max pool, along planes", "reduce.c", "pool_run", "fmax v"),
    Loop("Top-k, past the losers", "reduce.c", "top_k_by_threshold", "fcmgt v"),
    Loop("Sum, float32", "reduce.c", "along_plain", "fadd v", without=r"fm|fcm|bl "),
    Loop("Sum, int32", "reduce.c", "fold_along_SUM_32", "add v"),
    Loop("Maximum, int32", "reduce.c", "fold_along_MAX_32", "smax v"),
    Loop("Integer GEMM, plain", "integer_gemm.c", "multiply", "sadalp ", products=16),
    Loop("Integer depthwise, sdot", "sdot_gemm.c", "filter", "sdot ", products=16),
    Loop("Integer GEMM, sdot", "sdot_gemm.c", "multiply", "sdot ", products=16),
    Loop("Integer GEMM, i8mm", "i8mm_gemm.c", "multiply_half_panel", "smmla ", products=32, cores=(V2,)),
    Loop("float16 GEMM", "fp16_gemm.c", "dlpi_multiply_fp16", r"fm(la|ul) v", without="bl ", products=8),
    Loop("Copy", "neon.c", "copy_line", "st1 "),
    Loop("Shuffle, one window", "neon.c", "shuffle_range", "tbl ", without="orr v"),
    Loop("Periodic shuffle", "neon.c", "periodic_line", "tbl "),
    Loop("Transpose, 1 byte", "neon.c", "transpose_tile", r"zip1 v\d+\.16b"),
    Loop("Transpose, 4 bytes", "neon.c", "transpose_tile", r"zip1 v\d+\.4s", without=r"zip1 v\d+\.(16b|8h)|tbl "),
    Loop("Interleave, 4 ways", "neon.c", "interleave_line", "tbl "),
    Loop("Short filter, 4 taps", "resample.c", "sum_strip", MULTIPLY_ADD),
    Loop("Short filter, bytes", "resample.c", "sum_strip", "tbl ", without=MULTIPLY_ADD),
    Loop("Resample, blend of 4 rows", "resample.c", "write_any", r"fm(la|ul) v", without=r"fcvt|ldr [sx]|bl "),
    Loop("Resample, windows of float32", "resample.c", "float32_task", "tbl ", elements=1),
    Loop("Resample, windows of RGB", "resample.c", "rgb_task", "tbl ", elements=1),
    Loop("Offsets from int32 indices", "map.c", "locate_int32", "mul v", elements=4),
    Loop("Gather, 4 bytes", "map.c", "gather_units", "str w", elements=1),
    Loop("Scatter, 4 bytes", "map.c", "scatter_units", "str w", elements=1),
    Loop("Gather, long rows", "map.c", "copy_rows", VECTOR_STORE),
    Loop("Reverse bytes", "pixels.c", "reverse_8", VECTOR_STORE),
    Loop("Mirror RGB", "pixels.c", "mirror_three_8", VECTOR_STORE),
    Loop("Swap RGB to BGR", "pixels.c", "swap_three_8", VECTOR_STORE),
    Loop("Planes to RGB", "pixels.c", "interleave_three_8", VECTOR_STORE),
    Loop("Double RGB", "pixels.c", "double_three_8", VECTOR_STORE),
)


@dataclass
class Block:
    labels: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)


def run(command: Sequence[str | Path], text: str = "") -> str:
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False, cwd=ROOT)
    except FileNotFoundError:
        sys.exit(f"{command[0]} is not installed")
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def library_commands(clang: str | None) -> dict[str, list[str]]:
    """How the arm64 preset compiles each NEON file, with its own GCC or a clang, up to the name of the output."""
    with tempfile.TemporaryDirectory() as build:
        options = [f"-DDLPRIM_BUILD_{part}=OFF" for part in ("TESTS", "TOOL", "ONNX")]
        if clang:
            toolchain = Path(build, "clang.cmake")
            toolchain.write_text(
                f'include("{ROOT}/cmake/toolchains/arm64.cmake")\n'
                f'set(CMAKE_C_COMPILER "{clang}")\n'
                "set(CMAKE_C_COMPILER_TARGET ${triplet})\n"
            )
            options += ["--toolchain", str(toolchain)]
        run(["cmake", "--preset", "arm64", "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options])
        entries = json.loads(Path(build, "compile_commands.json").read_text())
    commands = {Path(entry["file"]): shlex.split(entry["command"]) for entry in entries}
    return {path.name: words[: words.index("-o")] for path, words in commands.items() if path.parent.name == "neon"}


def basic_blocks(assembly: str, function: str) -> list[Block]:
    # GCC adds a suffix to a function that it has specialised.
    found = re.search(rf"^{function}(\.\w+)*:.*?^\s+\.size", assembly, re.MULTILINE | re.DOTALL)
    if not found:
        sys.exit(f"There is no function {function}")
    text = found[0]
    # The frame pointer, where there is one, reaches the stack too.
    if re.search(r"(add|mov)\s+x29, sp", text):
        text = re.sub(r"(\[|(?:add|sub)\s+x\d+, )x29\b", r"\1sp", text)
    blocks = [Block()]
    for raw in text.splitlines()[1:]:
        line = " ".join(raw.partition("//")[0].split())
        if line.endswith(":"):
            if blocks[-1].code:
                blocks.append(Block())
            blocks[-1].labels.append(line[:-1])
        elif line and line[0] not in ".#":
            blocks[-1].code.append(line)
            if re.match(rf"{BRANCH}|ret|br? ", line):
                blocks.append(Block())
    return blocks


def successors(blocks: list[Block], index: int) -> list[int]:
    last = blocks[index].code[-1] if blocks[index].code else ""
    branch = re.match(BRANCH, last)
    targets = [i for i, block in enumerate(blocks) if branch and branch[2] in block.labels]
    falls_through = not re.match(r"ret|br? ", last) and index + 1 < len(blocks)
    return [*targets, index + 1] if falls_through else targets


def shortest_cycle(blocks: list[Block], start: int) -> list[str]:
    """The fewest instructions that lead from a block back to it, which leaves out rare paths. Empty if none do."""
    queue = [(0, start, blocks[start].code)]
    seen = set()
    while queue:
        _, index, code = heapq.heappop(queue)
        for following in successors(blocks, index):
            if following == start:
                return code
            if following not in seen:
                seen.add(following)
                longer = code + blocks[following].code
                heapq.heappush(queue, (len(longer), following, longer))
    return []


def count(pattern: str, code: list[str]) -> int:
    return sum(bool(re.match(pattern, line)) for line in code)


def hot_loop(assembly: str, loop: Loop) -> list[str]:
    blocks = basic_blocks(assembly, loop.function)
    marked = [(count(loop.marker, block.code), i) for i, block in enumerate(blocks)]
    cycles = [(marks, shortest_cycle(blocks, i)) for marks, i in marked if marks]
    fitting = [(marks, code) for marks, code in cycles if code and not count(loop.without, code)]
    if not fitting:
        sys.exit(f"{loop.function} has no loop that fits '{loop.title}'")
    # The remainder of an unrolled loop is a block too, but its cycle is an outer loop's.
    inner = [(marks, code) for marks, code in fitting if count(loop.marker, code) == marks] or fitting
    return max(inner, key=lambda pair: (pair[0], -len(pair[1])))[1]


def stack_accesses(code: list[str]) -> int:
    """Loads and stores through the stack pointer, or a register that the loop derives from it."""
    bases = ["sp", *(found[1] for line in code if (found := re.match(r"(?:add|sub|mov) (x\d+), sp\b", line)))]
    return count(rf"(ld|st)\w+ .*\[({'|'.join(bases)})\b", code)


def stored_bytes(code: list[str]) -> int:
    total = 0
    for line in code:
        if listed := re.match(r"st[1-4] \{ ?v(\d+).*v(\d+)\.\w+ ?\}", line):
            total += (8 if ".8b" in line else 16) * ((int(listed[2]) - int(listed[1])) % 32 + 1)
        elif re.match(VECTOR_STORE, line) and not stack_accesses([line]):
            total += 32 if line.startswith("stp") else 16
    return total


def cycles_per_iteration(mca: str, core: Core, code: list[str]) -> float:
    text = "\n".join(["top:", *(re.sub(r"\.L\w+$", "top", line) for line in code), ""])
    report = run([mca, "-mtriple=aarch64", f"-mcpu={core.model}", f"-iterations={ITERATIONS}"], text)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS


def work_of(loop: Loop, code: list[str]) -> int:
    if loop.table in (PRODUCTS, ELEMENTS):
        return (loop.products or loop.elements) * count(loop.marker, code)
    if loop.table == READS:
        return 16 * (count(r"ld(u?r|p) q", code) + count("ldp q", code))
    return stored_bytes(code) if loop.table == MOVES else count(ARITHMETIC, code)


def table_row(mca: str, loop: Loop, compiler: str, code: list[str]) -> str:
    work = work_of(loop, code)
    cells = [loop.title, compiler, str(work)]
    for core in CORES:
        if core not in loop.cores:
            cells += ["", ""]
            continue
        # LLVM's A55 starts two 128-bit multiply-adds in a cycle, and the real core only one.
        cycles = max(cycles_per_iteration(mca, core, code), count(ARITHMETIC, code) / core.vector_pipes)
        rate = cycles / work if loop.table == ELEMENTS else work / cycles
        cells += [f"{cycles:.1f}", f"{rate / core.vector_pipes:.0%}" if loop.table == SHARES else f"{rate:.1f}"]
    cells.append(f"{stack_accesses(code)}{' (array)' if loop.has_array else ''}")
    return f"| {' | '.join(cells)} |"


def table_head(table: Table) -> str:
    cores = [f"{core.name} {figure}" for core in CORES for figure in ("cycles", table.rate)]
    cells = ["Loop", "Compiler", table.work, *cores, "Stack accesses"]
    return f"\n| {' | '.join(cells)} |\n|---|---|{'---:|' * (len(cells) - 2)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mca", default="llvm-mca", help=f"llvm-mca, version {OLDEST_LLVM} or later")
    parser.add_argument("--clang", default="clang", help="the clang to compare with the preset's GCC")
    parser.add_argument("--listings", type=Path, help="a folder in which to leave each loop's assembly")
    arguments = parser.parse_args()
    version = int(re.findall(r"LLVM version (\d+)", run([arguments.mca, "--version"]))[0])
    if version < OLDEST_LLVM:
        sys.exit(f"{arguments.mca} is version {version}; name one of {OLDEST_LLVM} or later with --mca")

    compilers = {"GCC": library_commands(None), "clang": library_commands(arguments.clang)}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assemblies = {
            (source, name): pool.submit(run, [*commands[source], "-S", "-o-", f"src/backend/cpu/neon/{source}"])
            for source in sorted({loop.source for loop in LOOPS})
            for name, commands in compilers.items()
        }
    found = [
        (loop, name, hot_loop(assemblies[loop.source, name].result(), loop)) for loop in LOOPS for name in compilers
    ]
    if arguments.listings:
        arguments.listings.mkdir(parents=True, exist_ok=True)
        for loop, name, code in found:
            stem = re.sub(r"\W+", "_", f"{loop.title} {name}").lower()
            (arguments.listings / f"{stem}.s").write_text("\n".join([*code, ""]))

    versions = [f"{name} {run([each['neon.c'][0], '-dumpversion']).strip()}" for name, each in compilers.items()]
    print(f"Static estimates by llvm-mca {version}, for one iteration as {' and '.join(versions)} compile it.")
    for table in (SHARES, PRODUCTS, READS, MOVES, ELEMENTS):
        print(table_head(table))
        for loop, name, code in found:
            if loop.table == table:
                print(table_row(arguments.mca, loop, name, code))
    spills = [f"{loop.title} ({name})" for loop, name, code in found if stack_accesses(code) and not loop.has_array]
    if spills:
        sys.exit(f"These loops spill: {'; '.join(spills)}")


if __name__ == "__main__":
    main()
