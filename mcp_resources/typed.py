"""A value as a person or a model types it, turned into what a model field holds."""

import datetime
import math
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import dateparse, timezone

from mcp_resources.protocol.errors import InvalidParams, shown

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_DATE_FORMATS = ("%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4})")
_CLOCK = re.compile(r"(.+?),?[ Tt]+(\d{1,2}:\d\d.*)")
_GROUPED = re.compile(r"[+-]?\d{1,3}(,\d{3})+\.\d+|[+-]?\d{1,3}(,\d{3}){2,}")
_MAX_INTEGER = 2**63 - 1


def stored_as(field: Any) -> "models.Field[Any, Any]":
    """The field that decides the type of this one's values."""
    while field.is_relation or field.generated:
        field = field.output_field if field.generated else field.target_field
    return field  # type: ignore[no-any-return]


def parse(field: "models.Field[Any, Any]", name: str, value: Any) -> Any:
    """Raises InvalidParams. A bare date stays a date, also for a date-and-time field."""
    try:
        if value is None or isinstance(value, dict | list):
            raise ValueError("it must be a single value")
        if "\0" in str(value):
            raise ValueError("it holds a NUL character")
        return _choice(field, value) if field.choices else _plain(stored_as(field), value)
    except ValidationError as error:
        reason = " ".join(error.messages)[:200]
    except (ValueError, TypeError, OverflowError) as error:
        reason = str(error)[:200]
    raise InvalidParams(f'{shown(value)} is not a value for "{name}": {reason.rstrip(".")}.')


def _choice(field: "models.Field[Any, Any]", value: Any) -> Any:
    choices = [(key, label) for key, label in field.flatchoices if key is not None]
    typed = str(value).strip().casefold()
    for matches in (
        [key for key, _ in choices if str(key) == str(value)],
        [key for key, _ in choices if str(key).casefold() == typed],
        [key for key, label in choices if str(label).casefold() == typed],
    ):
        if len(matches) == 1:
            return matches[0]
    if typed == "" and field.empty_strings_allowed:
        return ""
    raise ValueError(f"use one of {', '.join(str(key) for key, _ in choices[:50])}")


def _plain(field: "models.Field[Any, Any]", value: Any) -> Any:
    text = str(value).strip()
    if isinstance(field, models.CharField | models.TextField):
        return text
    if isinstance(field, models.BooleanField):
        if text.lower() not in _BOOLEANS:
            raise ValueError("use true or false")
        return _BOOLEANS[text.lower()]
    if isinstance(field, models.IntegerField | models.DecimalField | models.FloatField):
        return _number(field, text)
    if isinstance(field, models.DateField):
        moment = _moment(text)
        if isinstance(field, models.DateTimeField) or not isinstance(moment, datetime.datetime):
            return moment
        if moment.time() != datetime.time():
            raise ValueError("it holds dates, so leave the time out")
        return moment.date()
    parsed = field.to_python(text)
    if parsed is None or (isinstance(parsed, datetime.timedelta) and abs(parsed.days) > 10**8):
        raise ValueError("it is empty or out of range")
    return parsed.replace(tzinfo=None) if isinstance(parsed, datetime.time) else parsed


def _number(field: "models.Field[Any, Any]", text: str) -> Any:
    try:
        number = Decimal(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    except InvalidOperation:
        raise ValueError("write a number like 1234.5, with a point for decimals") from None
    if not number.is_finite() or abs(number.adjusted()) > 300 or math.isinf(number):
        raise ValueError("it is out of range")
    if isinstance(field, models.IntegerField):
        if number != number.to_integral_value() or abs(number) > _MAX_INTEGER + (number < 0):
            raise ValueError("it must be a whole number that fits in 64 bits")
        return int(number)
    return float(number) if isinstance(field, models.FloatField) else number


def _moment(text: str) -> datetime.date:
    with_clock = _CLOCK.fullmatch(text)
    day = _day(with_clock[1] if with_clock else text)
    if not 1 < day.year < 9999:
        raise ValueError("the year is out of range")
    if not with_clock:
        return day
    clock = re.sub(r" ?(UTC|GMT)$", "Z", with_clock[2].upper())
    moment = dateparse.parse_datetime(f"{day.isoformat()}T{clock}")
    if moment is None:
        raise ValueError("write the time like 2026-03-05T14:30:00Z")
    return localised(moment)


def localised(moment: datetime.datetime) -> datetime.datetime:
    """Aware or naive as the site stores times; a naive time is in the active time zone."""
    if timezone.is_aware(moment) == settings.USE_TZ:
        return moment
    return timezone.make_aware(moment) if settings.USE_TZ else timezone.make_naive(moment)


def _day(text: str) -> datetime.date:
    if day := dateparse.parse_date(text):
        return day
    if numbers := _DAY_AND_MONTH.fullmatch(text):
        one, two, year = int(numbers[1]), int(numbers[3]), int(numbers[4])
        if one != two and max(one, two) <= 12:
            raise ValueError("the day and the month are ambiguous, so write it as YYYY-MM-DD")
        return datetime.date(year, min(one, two), max(one, two))
    words = " ".join(re.sub(r"(?<=\d)(st|nd|rd|th)\b|,", " ", text).split())
    for pattern in _DATE_FORMATS:
        try:
            return datetime.datetime.strptime(words, pattern).date()
        except ValueError:
            continue
    raise ValueError("write the date as YYYY-MM-DD")
