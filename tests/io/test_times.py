"""A column of dates orders the rows."""

import pytest

from pca2vae.errors import UserError

DAY = 24 * 60 * 60


def test_dates_give_the_order_in_time_unless_they_are_ambiguous(read_text):
    table = "when,a,b\n{},1,2\n{},3,5\n{},4,1\n"
    day_first = read_text(table.format("13/01/2024", "02/03/2024", "03/02/2024"), time="when")
    assert list(day_first.times) == [0, 49 * DAY, 21 * DAY]
    with pytest.raises(UserError, match="day or month first"):
        read_text(table.format("01/01/2024", "02/03/2024", "03/02/2024"), time="when")
    with pytest.raises(UserError, match="no time at line 3"):
        read_text(table.format("2024-01-01", "", "2024-01-03"), time="when")


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (["2024-01-30", "2024-02-01", "2024-03-02"], [0, 2, 32]),
        (["20240130", "20240201", "20240302"], [0, 2, 32]),
        (["03.01.2024", "01.02.2024", "02.03.2024"], [0, 29, 59]),
        (["01/11/2023", "01/12/2023", "01/01/2024"], [0, 30, 61]),  # evenly spaced as months alone
        (["30 Jan 2024", "1 Feb 2024", "2 Mar 2024"], [0, 2, 32]),
    ],
)
def test_dates_keep_their_spacing(read_text, dates, days):
    text = "when,a,b\n{},1,2\n{},3,5\n{},4,1\n".format(*dates)
    if "/" in dates[0]:
        text = text.replace("01/11/2023", "01/10/2023,9,9\n01/11/2023")
        days = [0, *(31 + day for day in days)]
    assert list(read_text(text, time="when").times / DAY) == days


def test_dates_that_are_written_as_numbers_are_no_feature(read_text):
    rows = [f"{n / 2},{20240125 + n % 5},{n % 3}" for n in range(12)]
    assert read_text("\n".join(["a,Stichtag,b", *rows])).schema.columns == ("a", "b")


def test_months_that_are_written_as_numbers_keep_their_spacing(read_text):
    text = "when,a,b\n202311,1,2\n202312,3,5\n202401,4,1\n"
    assert list(read_text(text, time="when").times / DAY) == [0, 30, 61]


@pytest.mark.parametrize("form", ["Mar-2{}", "{}. März 2024", "2024年3月{}日"])
def test_dates_that_recur_are_no_category(read_text, form):
    rows = [f"{n / 2},{form.format(1 + n % 3)},{n % 3}" for n in range(12)]
    assert read_text("\n".join(["a,when,b", *rows])).schema.columns == ("a", "b")
