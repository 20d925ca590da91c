"""Dates and times: recognizing those that are written as numbers, and reading a row's time."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted
from pca2vae.io.sheet import TEXT, Sheet

# Matches "Day", "date" and "order_date", but not "update".
DATE_NAME = re.compile(r"day|(.*[ _-])?(date|datum|datetime)", re.IGNORECASE)
YEARS = (1800, 2100)
SPREADSHEET_DAYS = (30_000, 60_000)  # as a spreadsheet counts them, from 1982 to 2064
YYYYMMDD = (1900_01_01, 2100_12_31)
MIN_DATES = 5  # fewer numbers may look like YYYYMMDD by chance
DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d")  # wherever dates have dots, the day comes first
MAX_UNEVENNESS = 1.2  # of the steps between regular dates: months have 28 to 31 days


def holds_numbered_days(sheet: Sheet, names: list[str]) -> np.ndarray:
    """Which columns hold dates such as 20240131 or, if they are named as dates, 45322."""
    low = np.fmin.reduce(sheet.numbers)  # fmin and fmax skip NaN
    high = np.fmax.reduce(sheet.numbers)
    is_days = (low >= SPREADSHEET_DAYS[0]) & (high <= SPREADSHEET_DAYS[1])
    is_compact = (low >= YYYYMMDD[0]) & (high <= YYYYMMDD[1])
    for column in np.flatnonzero(is_days | is_compact):
        is_days[column] = bool(DATE_NAME.fullmatch(names[column]))
        if is_compact[column] and sheet.names:
            known = pd.Series(sheet.numbers[:, column]).dropna()
            is_days[column] |= len(known) >= MIN_DATES and not _from_yyyymmdd(known).hasnans
    return is_days


def read_times(sheet: Sheet, column: int, name: str) -> np.ndarray:
    """Each row's time as a number, in seconds for dates and durations: (rows,)."""
    typed = None if sheet.frame is None else sheet.frame.iloc[sheet.rows, column]
    times = pd.Series(sheet.numbers[:, column])
    if typed is not None and column in sheet.declared_categories and typed.cat.ordered:
        times = typed.cat.codes.mask(typed.isna())
    elif typed is not None and typed.dtype.kind in "Mm":
        times = _seconds(typed)
    elif (sheet.kinds[:, column] == TEXT).any():
        times = _parse_dates(pd.Series(sheet.column(column)), name)
    else:
        for days in (times, 100 * times + 1):  # 20240131, or the month 202401
            if days.between(*YYYYMMDD).all() and not _from_yyyymmdd(days).hasnans:
                times = _from_yyyymmdd(days)
    if times.hasnans:
        place = sheet.place(int(times.isna().argmax()))
        raise UserError(f"column {quoted(name)} has no time at {place}. Give a number or a date.")
    return times.to_numpy(np.float64)


def _parse_dates(dates: pd.Series, name: str) -> pd.Series:
    """The dates in the format that parses the most of them, and NaN for the rest."""
    iso = _parse(dates, format="ISO8601")
    if not iso.hasnans:
        return iso
    day_first = _parse(dates, dayfirst=True)
    month_first = _parse(dates, dayfirst=bool(DOTTED_DATE.match(dates[0])))
    if dates[0][:4].isdigit():  # the month follows the year
        day_first = month_first
    if day_first.hasnans or month_first.hasnans or day_first.equals(month_first):
        return max([iso, month_first, day_first], key=pd.Series.count)
    # The first days of the months can also be read as the first days of each January.
    if day_first.rank().equals(month_first.rank()):
        for times in (day_first, month_first):
            steps = np.diff(np.unique(times))
            if (steps <= MAX_UNEVENNESS * steps.min(initial=np.inf)).all():
                return times
    raise UserError(
        f"the dates in {quoted(name)} may have the day or month first. Write them as 2024-01-31."
    )


def _from_yyyymmdd(numbers: pd.Series) -> pd.Series:
    return _parse(numbers.astype(str).str.removesuffix(".0"), format="%Y%m%d")


def _parse(dates: pd.Series, **date_format: Any) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):  # pandas warns when a format does not fit
        return _seconds(pd.to_datetime(dates, errors="coerce", utc=True, **date_format))


def _seconds(times: pd.Series) -> pd.Series:
    """The seconds since the earliest of the dates or durations."""
    if times.count() == 0:
        return pd.Series(np.nan, times.index)
    return (times - times.min()).dt.total_seconds().astype(np.float64)
