"""Reads labels.ini, which says of mutants whether they are really wrong on a GPU, and why."""

import configparser
from pathlib import Path
from typing import NamedTuple

from mutants import Mutant
from subject import Subject


class Label(NamedTuple):
    is_harmless: bool
    reason: str


class Labels:
    def __init__(self) -> None:
        self._file = configparser.ConfigParser(delimiters="=", interpolation=None)
        self._file.read_string(Path(__file__).with_name("labels.ini").read_text())

    def are_stale(self, subject: Subject) -> bool:
        """Says whether the kernel's labels were made for other code or another launch."""
        fingerprint = self._file.get(subject.name, "fingerprint", fallback=subject.fingerprint)
        return fingerprint != subject.fingerprint

    def of(self, mutant: Mutant) -> Label | None:
        reason = self._file.get(mutant.subject.name, mutant.place, fallback=None)
        if reason is None or self.are_stale(mutant.subject):
            return None
        if reason not in self._file["harmless"] and reason not in self._file["wrong"]:
            raise ValueError(f"labels.ini does not define '{reason}', the label of {mutant.name}")
        return Label(reason in self._file["harmless"], reason)
