"""Exact sums and products, such as total = seats x price."""

import numpy as np

from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, require
from oddrow.kernels.transforms.rounding import decimals
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch, half_unit
from oddrow.rules.rule import Breaches, Rule, Wording

_WEIGHT = 150.0  # so that it still flags when a tenth of the rows break it
_COPY_WEIGHT = 0.5
_DOUBLE_ERROR, _SINGLE_ERROR = 1e-13, 2e-7


@stored("rule-term")
class Term:
    name: str
    sign: int  # -1 to subtract it or divide by it
    decimals: int
    is_exact: bool  # as a count is, and a rounded amount is not
    may_be_coarser: bool  # whether a value with fewer decimals may have been rounded
    is_approximate: bool  # with more digits than single precision holds
    blank_is_zero: bool = False

    def read(self, batch: Batch) -> Floats:
        values = batch.amounts(self.name)
        return np.where(batch.blank(self.name), 0, values) if self.blank_is_zero else values


@stored("rule-equation", kw_only=True)
class Equation(Rule):
    terms: list[Term]  # the result comes first
    is_product: bool

    def __post_init__(self) -> None:
        require(len(self.terms) > 1, "equation")

    @property
    def kind(self) -> str:
        return "product" if self.is_product else "sum"

    @property
    def sources(self) -> list[str]:
        return [term.name for term in self.terms[1:]]

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.column}"

    @property
    def formula(self) -> str:
        marks = {1: "x", -1: "/"} if self.is_product else {1: "+", -1: "-"}
        text = " ".join(f"{marks[term.sign]} {term.name}" for term in self.terms[1:])
        if self.terms[1].sign > 0:
            return text[2:]
        return f"1 {text}" if self.is_product else f"-{text[2:]}"

    @property
    def sentence(self) -> str:
        return f"{self.column} is {self.formula}"

    @property
    def is_conclusive(self) -> bool:
        """Two columns that are mostly the same may differ for good reason, as a part payment."""
        return len(self.terms) > 2

    def read(self, batch: Batch) -> Floats:
        """A row for each term."""
        return np.array([term.read(batch) for term in self.terms])

    def expected(self, table: Floats) -> Floats:
        total = np.full(table.shape[1], float(self.is_product))
        with np.errstate(all="ignore"):
            for values, term in zip(table[1:], self.terms[1:], strict=True):
                total = total * values**term.sign if self.is_product else total + term.sign * values
        return np.where(np.isfinite(total), total, np.nan)

    @cached_property
    def _by_term(self) -> Floats:
        """Columns of signs, rounding errors, relative errors and `may_be_coarser`."""
        facts = [
            (
                term.sign,
                0 if term.is_exact else half_unit(term.decimals),
                _SINGLE_ERROR if term.is_approximate else _DOUBLE_ERROR,
                term.may_be_coarser,
            )
            for term in self.terms
        ]
        return np.array(facts, np.float64).T[:, :, None]

    def broken(self, table: Floats) -> Bools:
        _, rounding, _, may_be_coarser = self._by_term
        broken = self._misses(table, rounding)
        if broken.any() and may_be_coarser.any():
            # An export has one number of decimals, which the row's longest value shows.
            coarser = may_be_coarser * half_unit(decimals(table[:, broken]).max(axis=0))
            broken[broken] = self._misses(table[:, broken], np.maximum(rounding, coarser))
        return broken

    def _misses(self, table: Floats, rounding: Floats) -> Bools:
        signs, _, relative, _ = self._by_term
        expected, sizes = self.expected(table), np.abs(table)
        errors = rounding + relative * sizes
        with np.errstate(all="ignore"):
            if self.is_product:
                extremes = np.maximum(sizes + signs * errors, 0) ** signs
                allowed = errors[0] + extremes[1:].prod(axis=0) - np.abs(expected)
            else:
                allowed = errors.sum(axis=0)
            return np.asarray(np.abs(table[0] - expected) > allowed * (1 + 1e-6))

    def check(self, batch: Batch) -> Breaches:
        weight = _WEIGHT if self.is_conclusive else _COPY_WEIGHT
        return Breaches.where(self.broken(self.read(batch)), weight * self.rarity(batch.training))

    def describe(self, batch: Batch) -> list[Wording]:
        places = max(term.decimals for term in self.terms)
        expected = [
            batch.layout.worded(self.column, round(one, places))
            for one in self.expected(self.read(batch)).tolist()
        ]
        return [
            Wording(f"{cell} where {self.formula} is {value}", value)
            for cell, value in zip(batch.named(self.column), expected, strict=True)
        ]
