import datetime as dt
from decimal import Decimal

import pytest
from django.db import models
from hypothesis import given
from hypothesis import strategies as st

from mcp_resources import typed
from mcp_resources.encodings import to_json
from mcp_resources.protocol.errors import InvalidParams

INTEGER, FLOAT = models.BigIntegerField(), models.FloatField()
MONEY = models.DecimalField(max_digits=12, decimal_places=2)
DATE, MOMENT = models.DateField(), models.DateTimeField()
TIME, DURATION = models.TimeField(), models.DurationField()


@pytest.mark.parametrize(
    ("field", "expected", "spellings"),
    [
        (INTEGER, 1234, [1234, 1234.0, " 1234 ", "+1234", "1,234", "1 234", "1234.0", "１２３４"]),
        (INTEGER, -1234567, ["-1,234,567", "-1.234.567", "−1234567", "-1'234'567"]),
        (INTEGER, 2**53 + 1, ["9007199254740993"]),
        (MONEY, Decimal("1234.5"), [1234.5, "1,234.50", "1.234,50", "1234,5", "1\u202f234,50"]),
        (MONEY, Decimal("0.125"), ["０．１２５", "0.125", "0,125", ".125", "1.25E-1"]),
        (MONEY, Decimal("1.234"), [1.234]),
        (FLOAT, 1.234, ["1.234"]),
        (models.BooleanField(), True, [True, 1, "TRUE", " yes "]),
        (
            DATE,
            typed.Days(dt.date(2026, 9, 25), dt.date(2026, 9, 26)),
            [
                *("2026-09-25", " 2026-9-25 ", "20260925", "2026/09/25", "25.09.2026", "9/25/2026"),
                *("25 September 2026", "Sept. 25th, 2026", "25-SEP-2026", "2026-09-25T00:00:00Z"),
                *("Friday, 25th of September 2026", "2026-09-25 00:00"),
            ],
        ),
        (
            DATE,
            typed.Days(dt.date(2026, 12, 1), dt.date(2027, 1, 1)),
            ["2026-12", "12/2026", "December 2026", "dec 2026"],
        ),
        (
            MOMENT,
            dt.datetime(2026, 8, 5, 14, tzinfo=dt.UTC),
            [
                *("2026-08-05T14:00:00Z", "2026-08-05t14:00z", "2026-08-05 16:00 +02:00"),
                *(
                    "5 August 2026 2pm",
                    "AUGUST 5, 2026 at 2:00 PM",
                    "Wed, 05 Aug 2026 14:00:00 GMT",
                ),
            ],
        ),
        (TIME, dt.time(0, 30), ["00:30", "0:30:00", "12:30 a.m."]),
        (
            DURATION,
            dt.timedelta(minutes=90),
            ["PT1H30M", "pt90m", "1:30:00", "1h 30m", "1.5 Hours", "1 hour and 30 minutes"],
        ),
    ],
)
def test_spellings_give_the_same_value(field, expected, spellings):
    for spelling in spellings:
        assert typed.parse(field, "x", spelling) == expected, spelling


@pytest.mark.parametrize(
    ("field", "value", "advice"),
    [
        (DATE, "01/02/2026", "ambiguous"),
        (DATE, "01/02/26", "YYYY-MM-DD"),
        (DATE, "25/12/26", "YYYY-MM-DD"),
        (DATE, "yesterday", "YYYY-MM-DD"),
        (DATE, "2026-W10", "YYYY-MM-DD"),
        (DATE, 46000, "YYYY-MM-DD"),
        (DATE, "2026-02-30", "out of range"),
        (DATE, "2026-03-05 10:00", "leave the time out"),
        (MOMENT, "2026-03-05 10:00 EST", "like 2026"),
        (MONEY, "1,234", "ambiguous"),
        (MONEY, "1.234", "ambiguous"),
        (MONEY, "$20", "no unit or currency"),
        (MONEY, "NaN", "out of range"),
        (INTEGER, "1.000", "ambiguous"),
        (INTEGER, "10²", "write a number"),
        (INTEGER, 2.5, "whole number"),
        (INTEGER, 9007199254740993.0, "as a string"),
        (INTEGER, True, "write a number"),
        (TIME, "14.30", "like 14:30"),
        (TIME, "14:30+02:00", "no time zone"),
        (DURATION, "90", "units"),
        (DURATION, "1:30", "units"),
        (DURATION, "1 month", "units"),
        (models.GenericIPAddressField(), "10.0.0", "address"),
    ],
)
def test_a_doubtful_value_is_an_error_that_names_it(field, value, advice):
    with pytest.raises(InvalidParams, match=advice) as raised:
        typed.parse(field, "x", value)
    assert str(raised.value).startswith(f'{value!r} is not a value for "x"')


@given(
    st.one_of(
        st.tuples(st.just(INTEGER), st.integers(-(2**63), 2**63 - 1)),
        st.tuples(st.just(MONEY), st.decimals(-(10**9), 10**9, places=2)),
        st.tuples(st.just(FLOAT), st.floats(allow_nan=False, allow_infinity=False)),
        st.tuples(st.just(TIME), st.times()),
        st.tuples(st.just(DURATION), st.timedeltas(dt.timedelta(-999), dt.timedelta(999))),
        st.tuples(
            st.just(MOMENT),
            st.datetimes(dt.datetime(2, 1, 1), dt.datetime(9998, 1, 1), timezones=st.just(dt.UTC)),
        ),
    )
)
def test_a_value_from_a_document_reads_back(case):
    field, value = case
    assert typed.parse(field, "x", to_json(value)) == value
