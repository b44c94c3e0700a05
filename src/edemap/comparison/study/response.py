"""Whether an eye has responded, by its change in central subfield thickness."""

import re
from dataclasses import dataclass
from typing import Self

from edemap.errors import UsageError

RESPONSES = "improved", "stable", "worse"


@dataclass(frozen=True)
class Threshold:
    amount: float
    unit: str
    """ "%" of the first visit's CST, or "µm"."""

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"\s*(\d+(?:[.,]\d+)?)\s*(%|[uµμ]m)\s*", str(text).lower())
        if not found or not (amount := float(found[1].replace(",", "."))):
            raise UsageError(f"a responder's change is given as 10% or as 50um, not as {text}")
        return cls(amount, "%" if found[2] == "%" else "µm")

    def __str__(self) -> str:
        return f"{self.amount:g}%" if self.unit == "%" else f"{self.amount:g} µm"

    def response(self, cst: float | None, change: float | None) -> str | None:
        if cst is None or change is None:
            return None
        needed = self.amount * (cst - change) / 100 if self.unit == "%" else self.amount
        if abs(change) < round(needed, 6):
            return "stable"
        return "improved" if change < 0 else "worse"
