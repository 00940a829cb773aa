"""One alarm, and what has been found out about it."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import polars as pl

from sodagen.checks.base import Metric
from sodagen.checks.check import Band
from sodagen.checks.traits import Symptom
from sodagen.explaining.places import LEAST_COVERED, Place
from sodagen.formats.parsed import ParsedCheck
from sodagen.profiling.stats import number
from sodagen.running.results import Result, limits_in_words
from sodagen.sql.terms import Term


@dataclass(eq=False)
class Alarm:
    result: Result
    check: ParsedCheck
    metric: Metric | None
    columns: tuple[str, ...]  # that it reads, the one that it is about first
    figures: str = ""
    what: str = ""
    where: str = ""
    looks_like: str = ""
    since: str = ""
    began: date | None = None  # if before this period
    place: Place | None = None
    named: dict[str, list[str]] = field(default_factory=dict)  # the place's columns and shown values
    bad: pl.Series | None = None  # for each sampled row
    at_fault: tuple[str, ...] = ()  # of several columns, those that were found to be
    repeats: Literal["", "an extract", "whole rows"] = ""  # what was loaded again
    is_new: bool = False  # its bad rows are far more common than before, which no change of volume explains
    is_across: bool = False  # its total disagrees with another table's
    rows: tuple[int, Term | None] | None = None  # to look at: their period's lag, and their condition

    @property
    def base(self) -> Metric | None:
        return self.metric and self.metric.base

    @property
    def symptom(self) -> Symptom:
        return self.base.symptom if self.base else Symptom.UNKNOWN

    @property
    def is_by_segment(self) -> bool:
        return bool(self.base and self.base.segment_columns)

    @property
    def counts_bad_rows(self) -> bool:
        return bool(self.base and self.base.bad_rows) and not self.is_by_segment

    @property
    def limits(self) -> str:
        return limits_in_words({"fail": self.result.fail_limit, "warn": self.result.warn_limit})

    @property
    def band(self) -> Band:
        return self.check.band("warn") or self.check.band("fail") or Band()

    @property
    def is_of_the_load(self) -> bool:
        """Whether it speaks of which rows came, rather than of their values."""
        is_of_no_column = self.base and not self.result.column
        if is_of_no_column and (self.symptom is Symptom.UNKNOWN or self.check.id == "night_rows"):
            return True
        return self.symptom in Symptom.OF_THE_LOAD

    def is_within(self, rows: pl.Series) -> bool:
        """Whether these hold most of its bad rows, as far as those are known."""
        return self.bad is None or number((self.bad & rows).sum()) >= LEAST_COVERED * number(self.bad.sum())

    @property
    def explanation(self) -> str:
        return " ".join(f"{one}." for one in (self.what, self.where, self.looks_like, self.since) if one)
