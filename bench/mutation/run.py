"""Measure checked runs by mutation: right kernels must pass, and wrong mutants must be reported.

Run it with build/deps/triton/bin/python. A mutant is found if the default schedule or a seed gives
a report. One that survives is missed, unless its results are right and labels.ini calls it
harmless. Where a kernel repeats an instruction, the mutants are a seeded sample of the copies.
The status is 1 if a right kernel fails, or if labels are stale.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", TRITON_DEFAULT_FP_FUSION="1")
sys.path.append(str(Path(__file__).resolve().parents[2] / "test/common"))
sys.path.append(str(Path(__file__).resolve().parents[2] / "test/cpu/triton"))

import from_cuda
import from_mlir
import from_triton
from labels import Labels
from mutants import all_mutants, sample
from score import Trial, print_failures, print_table, print_trial
from subject import Subject
from worker import outcomes

SEEDS = (None, 1, 2, 3)


def count_failures(subjects: list[Subject]) -> int:
    """Runs the right kernels under each schedule, and prints those that fail."""
    failed = set()
    for seed in SEEDS:
        results = outcomes(((each, each.ptx) for each in subjects), seed)
        for subject, (verdict, report) in zip(subjects, results, strict=True):
            if verdict != "right":
                print(f"{subject.name}, seed {seed}: {verdict} {report}")
                failed.add(subject.name)
    return len(failed)


def run_trials(trials: list[Trial]) -> None:
    for seed in SEEDS:
        # A mutant that hangs costs a whole timeout, so it gets no further schedule.
        left = [x for x in trials if not x.is_reported and x.misbehavior != "hang"]
        results = outcomes(((each.mutant.subject, each.mutant.ptx) for each in left), seed)
        for trial, outcome in zip(left, results, strict=True):
            trial.outcomes.append(outcome)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the mutants with this in their names")
    parser.add_argument("--verbose", action="store_true", help="print each mutant and its report")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write their PTX there")
    options = parser.parse_args()

    subjects = [*from_mlir.subjects(), *from_triton.subjects(), *from_cuda.subjects()]
    possible = [mutant for subject in subjects for mutant in all_mutants(subject)]
    mutants = [each for each in sample(possible) if options.only in each.name]
    mutated = {each.subject.name for each in mutants}
    subjects = [each for each in subjects if options.only in each.name or each.name in mutated]
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        for name, ptx in [(x.name, x.ptx) for x in subjects] + [(x.name, x.ptx) for x in mutants]:
            (options.save / f"{name.replace('/', '-')}.ptx").write_text(ptx)

    labels = Labels()
    stale = [each for each in subjects if labels.are_stale(each)]
    for subject in stale:
        print(f"{subject.name} is now {subject.fingerprint}, so its labels are ignored.")
    failures = count_failures(subjects)
    print(f"{len(subjects) - failures} of {len(subjects)} right kernels pass with each schedule.")
    print(f"The sample has {len(mutants)} of {len(possible)} mutants, and is model-labelled.\n")

    trials = [Trial(each, labels.of(each)) for each in mutants]
    run_trials(trials)
    if options.verbose:
        for trial in trials:
            print_trial(trial)
    print_table(trials)
    print_failures(trials)
    return int(bool(failures or stale))


if __name__ == "__main__":
    sys.exit(main())
