"""A value as a person or a model types it, turned into what a model field holds."""

import datetime
import ipaddress
import math
import re
import unicodedata
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import dateparse, timezone

from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import InvalidParams, ProtocolError, shown

MAX_TEXT = 2000

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Not all of NFKC, which would read 10² as 102.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_MAX_INTEGER = 2**63 - 1
_MAX_DIGITS = 60  # MariaDB's decimals have 65.
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_ONE_SEPARATOR = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_POINT_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_COMMA_DECIMALS = re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+(,\d+)?|\d+,\d+)")

_DAY_FORMATS = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_PERIOD_FORMATS = {"%Y": 12, "%Y %m": 1, "%m %Y": 1, "%B %Y": 1, "%b %Y": 1}
_DAY_AND_MONTH = re.compile(r"(\d{1,2}) (\d{1,2}) (\d{4})")
_DATE_FILLER = re.compile(
    r"(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b|\bof\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|[,./-]"
)
_WITH_CLOCK = re.compile(r"(.+?)(?:,?(?: at)? |T)(\d{1,2}(?::\d\d| ?[AP]M).*)", re.IGNORECASE)
_TWELVE_HOURS = re.compile(r"(0?[1-9]|1[0-2])(:\d\d(?::\d\d)?)? ?([AP])\.?M\.?(.*)")
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+),? ?(?:and )?")
_UNITS = {
    spelling: unit
    for unit, short in {"weeks": "w", "days": "d", "hours": "h hr hrs"}.items()
    | {"minutes": "m min mins", "seconds": "s sec secs"}.items()
    for spelling in (unit, unit[:-1], *short.split())
}


class Days(NamedTuple):
    """A day, a month or a year."""

    first: datetime.date
    following: datetime.date


def stored_as(field: Any) -> "models.Field[Any, Any]":
    """The field that decides the type of this one's values."""
    while field.is_relation or field.generated:
        field = field.output_field if field.generated else field.target_field
    return field  # type: ignore[no-any-return]


def parse(field: "models.Field[Any, Any]", name: str, value: Any, *, bound: bool = False) -> Any:
    """Raises InvalidParams. A date without a time gives ``Days``.

    A ``bound`` is only compared with, so it need not be one of the field's choices.
    """
    try:
        if value is None or isinstance(value, dict | list):
            raise ValueError("it must be a single value")
        if "\0" in str(value) or len(str(value)) > MAX_TEXT:
            raise ValueError(f"it holds a NUL or more than {MAX_TEXT} characters")
        return _choice(field, value, bound) if field.choices else _plain(stored_as(field), value)
    except ValidationError as error:
        reason = " ".join(error.messages)[:200]
    except OverflowError:
        reason = "it is out of range"
    except (ValueError, TypeError) as error:
        reason = str(error)[:1000]
    raise InvalidParams(f'{shown(value)} is not a value for "{name}": {reason.rstrip(".")}.')


def from_json(text: str, name: str) -> Any:
    """Some models send a list or an object as JSON text."""
    try:
        return jsonrpc.decode(text.encode())
    except ProtocolError:
        raise InvalidParams(f'"{name}" is not valid JSON. Send a list or an object.') from None


def folded(value: Any) -> str:
    """Equal for texts that differ only in case and spacing."""
    return _tidy(value).casefold()


def _tidy(value: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", str(value)).translate(_FULL_WIDTH).split())


def _choice(field: "models.Field[Any, Any]", value: Any, bound: bool) -> Any:
    choices = [(key, label) for key, label in field.flatchoices if key is not None]
    text = folded(value)
    for matches in (
        [key for key, _ in choices if str(key) == str(value)],
        [key for key, _ in choices if folded(key) == text],
        [key for key, label in choices if folded(label) == text],
    ):
        if len(matches) == 1:
            return matches[0]
    try:
        plain = _plain(stored_as(field), value)
        if bound or plain == "" or any(key == plain for key, _ in choices):
            return plain
    except (ValueError, ValidationError):
        pass
    raise ValueError(f"use one of {', '.join(str(key) for key, _ in choices[:50])}")


def _plain(field: "models.Field[Any, Any]", value: Any) -> Any:
    if isinstance(field, models.CharField | models.TextField):
        return str(value).strip()
    text = _tidy(value)
    if isinstance(field, models.BooleanField):
        if text.lower() not in _BOOLEANS:
            raise ValueError("use true or false")
        return _BOOLEANS[text.lower()]
    if isinstance(field, models.IntegerField | models.DecimalField | models.FloatField):
        return _number(field, value, text)
    if isinstance(field, models.DateField):
        return _moment(field, text)
    if isinstance(field, models.TimeField):
        return _time(text)
    if isinstance(field, models.DurationField):
        return _duration(text)
    if isinstance(field, models.GenericIPAddressField):
        ipaddress.ip_address(text)
    return field.to_python(text)


def _number(field: "models.Field[Any, Any]", value: Any, text: str) -> Any:
    whole = isinstance(field, models.IntegerField)
    if isinstance(value, str):
        text = _with_point(text, 0 if whole else getattr(field, "decimal_places", None))
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise ValueError("write a number like 1234.5, with no unit or currency") from None
    is_float = isinstance(field, models.FloatField)
    if not math.isfinite(number) or (not is_float and abs(number.adjusted()) > _MAX_DIGITS):
        raise OverflowError
    if not whole:
        return float(number) if is_float else number
    if number != number.to_integral_value() or not -_MAX_INTEGER - 1 <= number <= _MAX_INTEGER:
        raise ValueError("it must be a whole number that fits in 64 bits")
    if isinstance(value, float) and abs(value) >= 2**53:
        raise ValueError("it has lost digits, so send it as a string")
    return int(number)


def _with_point(text: str, places: int | None) -> str:
    """The number without thousands separators, and with a point for decimals."""
    text = _SPACED_THOUSANDS.sub("", text.replace("\u2212", "-"))
    if found := _ONE_SEPARATOR.fullmatch(text):
        if found[1] == "." and (places is None or places >= 3):
            return text  # As a document writes it.
        if found[1] == "." or places != 0:
            raise ValueError(
                f'the "{found[1]}" is ambiguous, so write it with no thousands separator and '
                "no more decimals than it needs, after a point"
            )
    if _POINT_DECIMALS.fullmatch(text):
        return text.replace(",", "")
    return text.replace(".", "").replace(",", ".") if _COMMA_DECIMALS.fullmatch(text) else text


def _moment(field: "models.Field[Any, Any]", text: str) -> Days | datetime.datetime:
    with_clock = _WITH_CLOCK.fullmatch(text)
    days = _days(with_clock[1] if with_clock else text)
    if not 1 < days.first.year < 9999:
        raise ValueError("the year is out of range")
    if not with_clock:
        return days
    moment = dateparse.parse_datetime(f"{days.first.isoformat()}T{_clock(with_clock[2])}")
    if moment is None or (days.following - days.first).days > 1:
        raise ValueError("write the date and time like 2026-03-05T14:30:00Z")
    if isinstance(field, models.DateTimeField):
        # In UTC, because PostgreSQL refuses the widest offsets.
        return localised(moment.astimezone(datetime.UTC) if moment.tzinfo else moment)
    if moment.time() != datetime.time():
        raise ValueError("it holds dates, so leave the time out")
    return days


def localised(moment: datetime.datetime) -> datetime.datetime:
    """Aware or naive as the site stores times; a naive time is in the active time zone."""
    if timezone.is_aware(moment) == settings.USE_TZ:
        return moment
    return timezone.make_aware(moment) if settings.USE_TZ else timezone.make_naive(moment)


def midnight(day: datetime.date) -> datetime.datetime:
    return localised(datetime.datetime.combine(day, datetime.time()))


def _days(text: str) -> Days:
    words = " ".join(_DATE_FILLER.sub(" ", text.lower()).split())
    day = None if "W" in text else dateparse.parse_date(text)  # It takes a week for its Monday.
    if numbers := _DAY_AND_MONTH.fullmatch(words):
        one, two, year = map(int, numbers.groups())
        if one != two and max(one, two) <= 12:
            raise ValueError("the day and the month are ambiguous, so write it as YYYY-MM-DD")
        day = datetime.date(year, min(one, two), max(one, two))
    for pattern in (*_DAY_FORMATS, *_PERIOD_FORMATS) if day is None else ():
        try:
            day = datetime.datetime.strptime(words, pattern).date()  # noqa: DTZ007
        except ValueError:
            continue
        if months := _PERIOD_FORMATS.get(pattern):
            years, month = divmod(day.month - 1 + months, 12)
            return Days(day, datetime.date(day.year + years, month + 1, 1))
        break
    if day is None:
        raise ValueError("write the date as YYYY-MM-DD")
    return Days(day, day + datetime.timedelta(days=1))


def _clock(text: str) -> str:
    text = re.sub(r" ?(UTC|GMT)$", "Z", text.upper())
    if found := _TWELVE_HOURS.fullmatch(text):
        hour = int(found[1]) % 12 + 12 * (found[3] == "P")
        return f"{hour:02}{found[2] or ':00'}{found[4]}"
    return text


def _time(text: str) -> datetime.time:
    clock = _clock(text)
    # Django would drop an offset, and read 14.30 as a fraction of a second past 14:00.
    parsed = dateparse.parse_time(clock) if re.fullmatch(r"\d\d?:[\d:.]+", clock) else None
    if parsed is None:
        raise ValueError("write the time like 14:30, with no time zone")
    return parsed


def _duration(text: str) -> datetime.timedelta:
    spans = _SPAN.findall(text.lower())
    parsed = None
    if spans and not _SPAN.sub("", text.lower()) and all(unit in _UNITS for _, unit in spans):
        parts = (datetime.timedelta(**{_UNITS[unit]: float(count)}) for count, unit in spans)
        parsed = sum(parts, datetime.timedelta())
    elif text == "0" or not re.fullmatch(r"-?[\d.,]*(:\d+)?", text):  # 90 and 1:30 have no unit.
        parsed = dateparse.parse_duration(text) or dateparse.parse_duration(text.upper())
    if parsed is None:
        raise ValueError('write the duration with its units, like "1h 30m" or "PT1H30M"')
    if abs(parsed.days) > 10**8:
        raise OverflowError
    return parsed
