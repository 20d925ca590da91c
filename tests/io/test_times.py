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
