"""Combines what the checker said of each mutant with its label, and prints the totals."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass, field

from labels import Label
from launch import Outcome
from mutants import KINDS, Mutant

_COLUMNS = ("found", "harmless", "false report", "missed")


@dataclass
class Trial:
    mutant: Mutant
    label: Label | None
    # There is one for each schedule, from the default one up to the first that gives a report.
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def is_reported(self) -> bool:
        return any(each.verdict == "reported" for each in self.outcomes)

    @property
    def misbehavior(self) -> str | None:
        """A wrong result, a hang or a crash shows that the mutant is wrong, whatever its label."""
        verdicts = (each.verdict for each in self.outcomes)
        return next((each for each in verdicts if each not in ("right", "reported")), None)

    @property
    def column(self) -> str:
        if self.label and self.label.is_harmless and not self.misbehavior:
            return "false report" if self.is_reported else "harmless"
        return "found" if self.is_reported else "missed"

    @property
    def reason(self) -> str:
        if self.label and not (self.label.is_harmless and self.misbehavior):
            return self.label.reason
        return self.misbehavior or "unlabelled"


def _share(found: int, wrong: int) -> str:
    return f"{found / wrong:.1%}" if wrong else "-"


def print_table(trials: Sequence[Trial]) -> None:
    def row(title: str, some: Sequence[Trial]) -> None:
        counts = collections.Counter(each.column for each in some)
        kernels = len({each.mutant.subject.name for each in some})
        share = _share(counts["found"], counts["found"] + counts["missed"])
        print(layout.format(title, kernels, len(some), *(counts[x] for x in _COLUMNS), share))

    layout = "{:20}{:>8}{:>9}{:>7}{:>10}{:>14}{:>8}{:>16}"
    print(layout.format("", "Kernels", "Mutants", *map(str.capitalize, _COLUMNS), "Found of wrong"))
    for kind in KINDS:
        row(kind, [each for each in trials if each.mutant.kind == kind])
    row("all", trials)
    wrong = [each for each in trials if each.column in ("found", "missed")]
    at_once = sum(each.outcomes[0].verdict == "reported" for each in wrong)
    print(f"\nThe default schedule alone finds {at_once}, or {_share(at_once, len(wrong))}.")


def print_failures(trials: Sequence[Trial]) -> None:
    """Lists the missed mutants and the false reports, by their reasons."""
    names = collections.defaultdict(list)
    for each in trials:
        if each.column in ("missed", "false report"):
            names[f"{each.column.capitalize()}, {each.reason}"].append(each.mutant.name)
    for title, some in sorted(names.items()):
        print(f"\n{title}: {len(some)}", *some, sep="\n  ")


def print_trial(trial: Trial) -> None:
    mutant = trial.mutant
    print(f"{mutant.name}: {trial.column}", f"({trial.reason})" * bool(trial.label))
    print(f"  - {mutant.instruction.text()}\n  + {mutant.replacement}")
    print(
        " ", ", ".join(each.verdict for each in trial.outcomes), trial.outcomes[-1].report.strip()
    )
