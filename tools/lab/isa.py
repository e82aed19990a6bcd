"""Reads registers, private memory and spills from the compilers' listings."""

import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Figures:
    registers: int
    private_bytes: int
    spills: int

    def __str__(self) -> str:
        return f"{self.registers} registers, {self.private_bytes} private bytes, {self.spills} spills"


def number(pattern: str, text: str, default: int | None = None) -> int:
    if found := re.search(pattern, text, re.M):
        return int(found[1])
    if default is None:
        raise ValueError(f"the listing has no '{pattern}'")
    return default


def mali(text: str) -> Figures:
    private, spills = number(r"^scratch: (\d+)", text, 0), number(r"(\d+):\d+ spills", text)
    return Figures(number(r"(\d+) registers used", text), private, spills)


def adreno(text: str) -> Figures:
    nir, _, native = text.replace("MESA: info: ", "").partition("Native code")
    # Spills have no count of their own: they are the private stores that the source did not ask for.
    stores = len(re.findall(r"\bstp\.", native))
    private, spills = number(r"^scratch: (\d+)", nir, 0), max(0, stores - nir.count("@store_scratch"))
    return Figures(4 * number(r"(\d+) full", native), private if stores else 0, spills)


def amd(text: str) -> Figures:
    private, spills = 4 * number(r"PrivMem VGPRs: (\d+)", text), number(r"Spilled VGPRs: (\d+)", text)
    return Figures(number(r"VGPRS: (\d+)", text), private, spills)


def nvidia(text: str) -> Figures:
    private, spills = number(r"(\d+) bytes stack frame", text), number(r"(\d+) bytes spill stores", text) // 4
    return Figures(number(r"Used (\d+) registers", text), private, spills)


def intel(text: str) -> Figures:
    private = number(r"PerThreadPrivateMemorySize= *(\d+)", text, 0) + number(r"//\.private memory size (\d+)", text, 0)
    return Figures(number(r"numGRF=(\d+)", text), private, number(r"//\.spill size (\d+)", text, 0) // 32)


READERS: dict[str, Callable[[str], Figures]] = {each.__name__: each for each in (mali, adreno, amd, nvidia, intel)}
