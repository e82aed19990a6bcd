"""The cases of wide.py, by family. They need only NumPy and onnx."""

from cases import contributed, public, standard
from cases.job import Case

FAMILIES: dict[str, list[Case]] = {
    family.__name__: list(family()) for module in (public, standard, contributed) for family in module.FAMILIES
}
