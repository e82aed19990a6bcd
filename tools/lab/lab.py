"""The targets, and how to pose as one, record what a command asks of it, and compile for it."""

import gzip
import hashlib
import json
import math
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

import isa

JOBS = 2
BUILD_SECONDS = 600


@dataclass(frozen=True)
class Target:
    family: str
    model: str
    lanes: int
    units: int  # a launch fills the device if it has this many work-groups,
    items: int  # and this many work-items for each unit


TARGETS = {
    "g52": Target("mali", "7212", 8, 4, 256),
    "g57": Target("mali", "9093", 16, 4, 256),
    "g610": Target("mali", "a867", 16, 4, 512),
    "a630": Target("adreno", "630", 64, 2, 512),
    "a660": Target("adreno", "660", 64, 3, 512),
    "a740": Target("adreno", "740", 64, 6, 512),
    "a750": Target("adreno", "750", 64, 6, 512),
    "navi21": Target("amd", "navi21", 64, 60, 128),
    "nv470": Target("nvidia", "470 sm_86 NVIDIA GeForce RTX 3090", 32, 82, 128),
    "nv525": Target("nvidia", "525 sm_90 NVIDIA H100 80GB HBM3", 32, 132, 128),
    "xe": Target("intel", "tgllp", 16, 6, 512),
}
LLVMPIPE = Target("llvmpipe", "", 8, 1, 1)
# Mesa's driver, its shim, the variable that picks a model, and those that make the compiler talk.
MESA = {
    "mali": ("panfrost", "panfrost", "PAN_GPU_ID", {"BIFROST_MESA_DEBUG": "shaders,shaderdb"}),
    "adreno": ("freedreno", "freedreno", "FD_GPU_ID", {"FD_MESA_DEBUG": "serialc", "IR3_SHADER_DEBUG": "cs"}),
    "amd": ("radeonsi", "amdgpu", "AMDGPU_GPU_ID", {"AMD_DEBUG": "cs,asm,stats"}),
    "llvmpipe": ("llvmpipe", "", "", {}),
}
END_OF_SHADER = re.compile(r" shader: \d+ instrs|: ; .* max_waves|^Max Waves")
# NVIDIA's compiler, in a process of its own in case it crashes.
NVIDIA_COMPILE = """
import sys
from ctypes import CDLL, byref, c_char_p, c_size_t
text, log, ptx = sys.stdin.buffer.read(), c_char_p(), c_char_p()
failed = CDLL(sys.argv[1]).NvCliCompileProgram(
    byref(c_char_p(text)), 1, byref(c_size_t(len(text))), sys.argv[2].encode(), byref(log), byref(ptx))
sys.stdout.buffer.write((log if failed else ptx).value or b"")
sys.exit(failed != 0)
"""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Program:
    """A kernel's name, and its program, whose first line is a comment with the build options."""

    kernel: str
    text: str = field(repr=False)

    @property
    def options(self) -> str:
        return self.text.partition("\n")[0].removeprefix("//").strip()

    @property
    def standard(self) -> str:
        return str([*re.findall(r"-cl-std=(\S+)", self.options), "CL1.2"][0])

    def __str__(self) -> str:
        return f"{self.kernel}-{digest(self.text)[:6]}"


@dataclass(frozen=True)
class Launch:
    program: Program
    axes: tuple[tuple[int, int, int], ...]  # offset, size and local size
    arguments: list[str] = field(compare=False)

    @property
    def items(self) -> int:
        return math.prod(size for _, size, _ in self.axes)

    def fills(self, target: Target) -> bool:
        groups = math.prod(-(-size // (local or 1)) for _, size, local in self.axes)
        return groups >= target.units and self.items >= target.units * target.items


@dataclass
class Trace:
    status: int
    output: str
    programs: list[Program]
    launches: list[Launch]


@dataclass
class Build:
    listing: str
    failure: str = ""
    figures: isa.Figures | None = None

    def __str__(self) -> str:
        if not (each := self.figures):
            return self.failure
        occupancy = "" if each.occupancy is None else f", occupancy {each.occupancy:.0%}"
        hot = each.hot()
        return (
            f"{each.registers} registers, {each.private_bytes} private bytes, {each.spills} spills{occupancy}, "
            f"{'hot loop' if hot is each.loop else 'outside loops'} {hot.multiply_adds}/{hot.instructions}"
        )


class Lab:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        if not (self.folder / "arm64/preload.so").exists():
            sys.exit(f"there is no lab in {folder}; make one with setup.sh")
        self.cache = self.folder / "cache"
        self.cache.mkdir(exist_ok=True)

    def store(self, path: Path, data: bytes) -> None:
        """Several processes may share a lab."""
        with tempfile.NamedTemporaryFile(dir=self.cache, delete=False) as file:
            file.write(data)
        Path(file.name).replace(path)

    def under_mesa(self, target: Target, command: list[str], cache: Path) -> list[str]:
        driver, shim, variable, debug = MESA[target.family]
        root = self.folder / ("arm64" if target.family == "mali" else "amd64")
        libraries = next(root.glob("usr/lib/*-linux-gnu"))
        preload = f"{root}/preload.so" + (f":{libraries}/lib{shim}_noop_drm_shim.so" if shim else "")
        settings = {"GPU_LAB_ROOT": root, "RUSTICL_ENABLE": driver, "MESA_SHADER_CACHE_DIR": cache, **debug}
        settings |= {"OCL_ICD_VENDORS": libraries / "libRusticlOpenCL.so.1"}
        settings |= {variable: target.model, "MESA_LOG_LEVEL": "info"} if shim else {}
        start = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries), "--preload", preload]
        if target.family == "mali":
            start = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", str(root), "-E", f"LD_PRELOAD={preload}"]
        program = str(root / "clbuild") if command[0] == "clbuild" else shutil.which(command[0]) or command[0]
        return ["env", *(f"{name}={value}" for name, value in settings.items()), *start, program, *command[1:]]

    def describe(self, target: Target) -> Path:
        """The file that trace.c poses by. Asking Mesa also compiles its built-in functions, once."""
        path = self.cache / f"device-{digest(target)}"
        if not path.exists():
            if target.family in MESA:
                path.with_suffix(".mesa").mkdir(exist_ok=True)
                command = self.under_mesa(target, ["clbuild"], path.with_suffix(".mesa"))
                facts = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            elif target.family == "embedded":
                changes = {0x102E: b"EMBEDDED_PROFILE\0", 0x1030: b"cl_khr_byte_addressable_store cl_khr_fp16\0"}
                changes[0x106F] = struct.pack("I64s", 3 << 22, b"__opencl_c_images")
                facts = self.describe(TARGETS["navi21"]).read_text() + as_facts(changes)
            else:
                facts = self.describe(TARGETS["navi21"]).read_text() + vendor_facts(target)
            self.store(path, (facts + as_facts({0: struct.pack("Q", target.lanes)})).encode())
        return path

    def trace(self, target: Target, command: list[str], quiet: bool = True) -> Trace:
        with tempfile.TemporaryDirectory() as folder:
            settings = {"GPU_LAB_DEVICE": str(self.describe(target)), "GPU_LAB_TRACE": folder}
            settings |= {"DLPRIM_OPENCL_LIBRARY": f"{self.folder}/trace.so", "DLPRIM_CACHE_DIR": f"{folder}/cache"}
            settings |= {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_CACHE_DIR": f"{folder}/pocl"}
            pipe = PIPE if quiet else None
            done = subprocess.run(command, env=os.environ | settings, stdout=pipe, stderr=pipe, text=True)
            files = sorted(Path(folder).glob("*.cl"))
            programs = {path.stem: Program(path.stem.rpartition("-")[0], path.read_text()) for path in files}
            Path(folder, "launches").touch()
            records = map(json.loads, Path(folder, "launches").read_text().splitlines())
        launches = [
            Launch(programs[each["name"]], tuple(map(tuple, each["axes"])), each["arguments"]) for each in records
        ]
        return Trace(done.returncode, done.stderr or "", list(programs.values()), launches)

    def compile_with_mesa(self, target: Target, program: Program, work: Path) -> tuple[int, str]:
        # Listings do not name their kernel, so it must be the only one. Mesa follows GNU's rule, under which
        # an `extern inline` function is left out unless it is also declared plain `inline`.
        head = f"{program.kernel}(__VA_ARGS__)"
        text = "#define __kernel extern inline __kernel\n#define kernel __kernel\n"
        text += f"#define {program.kernel}(...) {head}; inline void {head}; __kernel void {head}\n"
        text += f"#line 1\n{program.text}"
        (work / "program.cl").write_text(text)
        # A copy, because a compiler says nothing about a program that it finds in its cache.
        shutil.copytree(self.describe(target).with_suffix(".mesa"), work / "mesa")
        command = self.under_mesa(target, ["clbuild", "program.cl", program.options], work / "mesa")
        lines = []
        with Popen(limited(command), cwd=work, stdout=PIPE, stderr=STDOUT, errors="replace") as child:
            for line in child.stdout or ():
                lines.append(line)
                if END_OF_SHADER.search(line):  # a second variant follows, which differs only in its first lines
                    child.terminate()
                    return 0, "".join(lines)
        return child.returncode, "".join(lines)

    def compile_with_nvidia(self, target: Target, program: Program, work: Path) -> tuple[int, str]:
        driver, architecture = target.model.split()[:2]
        libraries = self.folder / "vendors/usr/lib/x86_64-linux-gnu"
        options = f"{program.options} -cl-nv-cstd={program.standard} -cl-nv-arch {architecture}"
        command = [sys.executable, "-c", NVIDIA_COMPILE, str(next(libraries.glob(f"libnvidia-compiler.so.{driver}*")))]
        command = ["env", f"LD_LIBRARY_PATH={libraries}/nvidia/current", *command, f"{options} -nv-m64"]
        done = subprocess.run(limited(command), input=program.text, capture_output=True, errors="replace")
        if done.returncode:
            return done.returncode, done.stdout + done.stderr
        (work / "program.ptx").write_text(done.stdout)
        ptxas = [f"{self.folder}/cuda/nvidia/cuda_nvcc/bin/ptxas", "-v", "-arch", architecture, "program.ptx"]
        ptxas += re.findall(r"-cl-nv(-maxrregcount=\d+)", program.options)
        status, report = capture([*ptxas, "-e", program.kernel], work)
        entry = re.search(rf"(?s)\.entry {program.kernel}\(.*?\n}}", done.stdout)
        return status, report + (entry[0] if entry else "")

    def compile_with_intel(self, target: Target, program: Program, work: Path) -> tuple[int, str]:
        root = self.folder / "vendors"
        (work / "program.cl").write_text(program.text)
        command = ["env", "IGC_ShaderDumpEnable=1", f"IGC_DumpToCustomDir={work}/"]
        command += [f"{root}/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "--library-path"]
        command += [f"{root}/lib/x86_64-linux-gnu:{root}/usr/lib/x86_64-linux-gnu", f"{root}/usr/bin/ocloc"]
        status, log = capture(
            [*command, "-file", "program.cl", "-device", target.model, "-options", program.options], work
        )
        for chosen in sorted(work.glob("*.cos")):  # of the widths that were tried, the one that was kept
            listing = chosen.with_suffix(".asm").read_text()
            if listing.startswith(f"//.kernel {program.kernel}\n"):
                return status, listing + chosen.read_text(errors="replace")
        return status, log

    def build(self, target: Target, program: Program) -> Build:
        path = self.cache / f"build-{digest(target.family, target.model, program.kernel, program.text)}"
        if path.exists():
            status, listing = json.loads(gzip.decompress(path.read_bytes()))
        else:
            vendors = {"nvidia": self.compile_with_nvidia, "intel": self.compile_with_intel}
            with tempfile.TemporaryDirectory() as work:
                status, listing = vendors.get(target.family, self.compile_with_mesa)(target, program, Path(work))
            if status not in (124, 137, 143, -2, -9, -15):  # out of time or stopped, which may not happen again
                self.store(path, gzip.compress(json.dumps([status, listing]).encode(), 1))
        if status < 0 or 124 <= status < 160:
            return Build(listing, f"CRASHED: status {status}")
        if status:
            lines = re.findall(r"(?im)^.*error.*", listing) or listing.strip().splitlines() or [""]
            return Build(listing, f"REJECTED: {lines[0]}")
        try:
            return Build(listing, figures=isa.READERS[target.family](listing))
        except ValueError as error:
            return Build(listing, f"CRASHED: the compiler made no code; {error}")

    def build_all(self, name: str, programs: Iterable[Program], keep: Path | None) -> dict[Program, Build]:
        distinct = list(dict.fromkeys(programs))
        self.describe(TARGETS[name])
        with ThreadPoolExecutor(JOBS) as pool:
            builds = dict(zip(distinct, pool.map(lambda each: self.build(TARGETS[name], each), distinct), strict=True))
        if keep:
            (keep / name).mkdir(parents=True, exist_ok=True)
            for program, build in builds.items():
                (keep / name / f"{program}.cl").write_text(program.text)
                (keep / name / f"{program}.txt").write_text(build.listing)
        return builds


def limited(command: list[str]) -> list[str]:
    return ["prlimit", "--core=0", "timeout", str(BUILD_SECONDS), *command]


def capture(command: list[str], folder: Path) -> tuple[int, str]:
    done = subprocess.run(limited(command), cwd=folder, capture_output=True, errors="replace")
    return done.returncode, done.stdout + done.stderr


def vendor_facts(target: Target) -> str:
    """Where NVIDIA's and Intel's drivers answer differently from Mesa's for AMD, by the queries' numbers."""
    extensions = "cl_khr_byte_addressable_store cl_khr_3d_image_writes cl_khr_global_int32_base_atomics "
    extensions += "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "
    if target.family == "nvidia":
        driver, architecture, name = target.model.split(maxsplit=2)
        extensions += "cl_khr_fp64 cl_nv_compiler_options cl_nv_device_attribute_query cl_nv_pragma_unroll"
        texts = ["NVIDIA CUDA", name, "NVIDIA Corporation", driver, "OpenCL 3.0 CUDA"]
        words = {0x1001: 0x10DE, 0x1002: target.units, 0x100B: 1, 0x1034: 0, 0x103C: 0, 0x1035: 0, 0x105C: 0}
        words |= {0x4000: int(architecture[3]), 0x4001: int(architecture[4]), 0x4002: 65536, 0x4003: 32}
        sizes = {0x1004: 1024, 0x1023: 48 << 10, 0x1017: 4352, 0x1033: 0, 0x1032: 63}
    else:
        extensions += "cl_khr_fp16 cl_khr_subgroups cl_intel_subgroups cl_intel_required_subgroup_size"
        texts = ["Intel(R) OpenCL HD Graphics", "Intel(R) Iris(R) Xe Graphics", "Intel(R) Corporation"]
        texts += ["22.43", "OpenCL 3.0 NEO"]
        words = {0x1001: 0x8086, 0x1002: 96, 0x100B: 0, 0x103B: 0, 0x1034: 8, 0x103C: 8, 0x1035: 1}
        sizes = {0x1004: 512, 0x1023: 64 << 10, 0x1017: 2048, 0x1033: 63, 0x1032: 0}
    queries = (0x902, 0x102B, 0x102C, 0x102D, 0x102F, 0x1030)
    facts = {query: f"{text}\0".encode() for query, text in zip(queries, [*texts, extensions], strict=True)}
    facts[0x1060] = b"".join(struct.pack("I64s", 1 << 22, name.encode()) for name in extensions.split())
    facts |= {query: struct.pack("I", value) for query, value in words.items()}
    facts |= {query: struct.pack("Q", value) for query, value in sizes.items()}
    return as_facts(facts)


def as_facts(answers: dict[int, bytes]) -> str:
    return "".join(f"{query:x} {value.hex()}\n" for query, value in answers.items())
