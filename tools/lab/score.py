"""Scores one run of a model by the compilers' listings. Each launch counts by its multiply-adds."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from count import multiply_adds_per_item
from isa import Figures
from lab import JOBS, Lab, Launch, Program, Target


@dataclass
class Score:
    density: float  # the multiply-adds' share of the instructions in the hot loops
    filled: float  # the share of the work that is in launches large enough for the device
    launches: int


def score_run(lab: Lab, target: Target, launches: list[Launch], figures: dict[Program, Figures]) -> Score:
    groups: dict[Program, list[Launch]] = defaultdict(list)
    for launch in launches:
        groups[launch.program].append(launch)
    with ThreadPoolExecutor(JOBS) as pool:
        counts = list(pool.map(partial(multiply_adds_per_item, lab), groups.values()))
    densities, fills, weights = [], [], []
    for (program, group), per_item in zip(groups.items(), counts, strict=True):
        for launch, each in zip(group, per_item, strict=True):
            densities.append(figures[program].hot(each).density)
            fills.append(launch.fills(target))
            weights.append(launch.items * each)
    return Score(fmean(densities, weights), fmean(fills, weights), len(launches))


def combine(scores: list[Score]) -> Score:
    """Every model counts alike, however large."""
    density, filled = fmean(each.density for each in scores), fmean(each.filled for each in scores)
    return Score(density, filled, sum(each.launches for each in scores))
