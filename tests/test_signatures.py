import datetime as dt
import enum
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Any, Literal, Optional, TypedDict

import jsonschema
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_resources.functions import Function
from mcp_resources.policies import SignedIn
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.signatures import Signature


class Colour(enum.Enum):
    RED = "red"
    DARK_BLUE = "dark_blue"


class Size(enum.IntEnum):
    SMALL = 1


@dataclass
class Line:
    enum: Colour
    when: dt.datetime | None = None
    tags: list[str] = field(default_factory=list)


class Point(TypedDict):
    x: float


@dataclass
class Tree:
    children: list["Tree"]


NOON = dt.datetime(2026, 3, 5, 12, tzinfo=dt.UTC)
# A type, what the function gets, the form that the schema asks for, and other spellings.
CASES = [
    (str, "42", "42", [42]),
    (str, " as typed ", " as typed ", []),
    (int, 2**53 + 1, 2**53 + 1, [" 9007199254740993"]),
    (float, 1.5, 1.5, ["1,5"]),
    (bool, False, False, ["False", "no", 0]),
    (Decimal, Decimal("19.9"), "19.9", [19.9, " 19,90"]),
    (dt.date, NOON.date(), "2026-03-05", ["5 March 2026"]),
    (dt.datetime, NOON, "2026-03-05T12:00:00Z", ["2026-03-05 12:00"]),
    (dt.time, dt.time(14), "14:00:00", ["2pm"]),
    (dt.time, dt.time(14, tzinfo=dt.UTC), "14:00:00Z", []),
    (dt.timedelta, dt.timedelta(hours=1), "PT1H", ["60 min"]),
    (uuid.UUID, uuid.UUID(int=10), str(uuid.UUID(int=10)), [" " + "0" * 31 + "A"]),
    (Optional[int], None, None, []),  # noqa: UP045
    (int | str, "1", "1", []),
    (Literal["a", "A"], "A", "A", []),
    (Colour | None, Colour.DARK_BLUE, "dark_blue", ["Dark Blue "]),
    (Size, Size.SMALL, 1, ["1"]),
    (list[Colour], [Colour.RED], ["red"], ["RED", '["red"]']),
    (set[int], {1}, [1], ["1", ["1"]]),
    (tuple[int, str], (1, "a"), [1, "a"], ['[1, "a"]']),
    (
        dict[str, dt.datetime],
        {"a": NOON},
        {"a": "2026-03-05T12:00Z"},
        ['{"a": "2026-03-05 12:00"}'],
    ),
    (Point, {"x": 1.0}, {"x": 1}, [{"X": "1"}]),
    (
        list[Line],
        [Line(Colour.RED, NOON, ["a"])],
        [{"enum": "red", "when": "2026-03-05T12:00:00Z", "tags": ["a"]}],
        [{"enum": "Red", "when": "March 5 2026 12:00", "tags": "a"}],
    ),
    (Annotated[list[str], "Names."], ["[draft] a"], ["[draft] a"], []),
    (Any, [None], [None], []),
]


def taking(kind, default=msgspec.NODEFAULT):
    return Signature([("x", kind, default)])


@pytest.mark.parametrize(("kind", "expected", "clean", "others"), CASES)
def test_an_argument_arrives_as_its_type(kind, expected, clean, others):
    signature = taking(kind)
    jsonschema.Draft202012Validator.check_schema(signature.schema)
    jsonschema.validate({"x": clean}, signature.schema)
    assert "'$" not in str(signature.schema)
    for written in (clean, *others):
        value = signature.bind({"x": written})["x"]
        assert (value, type(value)) == (expected, type(expected)), written


@pytest.mark.parametrize(
    ("kind", "value", "advice"),
    [
        (int, "many", "write a number"),
        (int, None, "Expected `int`"),
        (float, "nan", "out of range"),
        (Decimal, "Infinity", "out of range"),
        (str, "a\0", "NUL"),
        (list[str], ["a\0"], "NUL"),
        (list[str], '["a", ', "not valid JSON"),
        (list[Any], "[" * 40 + "]" * 40, "not valid JSON"),
        (dt.date, "2026-03", "needs a day"),
        (dt.date, "03/04/2026", "ambiguous"),
        (Colour, "green", "one of: dark_blue, red"),
        (Line, {"enum": "red", "tgas": []}, "enum, when, tags"),
        (Line, {}, '"enum" is missing in "x"'),
        (Annotated[int, msgspec.Meta(le=5)], "6", "<= 5"),
    ],
)
def test_an_error_says_what_is_wrong(kind, value, advice):
    with pytest.raises(InvalidParams, match=advice):
        taking(kind).bind({"x": value})


def test_no_call_sees_anothers_change_to_a_default():
    signature = taking(list[Line], [Line(Colour.RED)])
    signature.bind({})["x"][0].tags.append("left behind")
    assert signature.bind({"x": None}) == {"x": [Line(Colour.RED)]}
    assert signature.properties["x"]["default"] == [{"enum": "red", "when": None, "tags": []}]


def test_an_optional_argument_has_a_plain_type_and_may_be_blank():
    signature = taking(dt.datetime | None, None)
    assert signature.properties["x"] == {"type": "string", "format": "date-time"}
    assert signature.bind({"x": None}) == signature.bind({"x": ""}) == {"x": None}
    assert taking(int | None, 5).bind({"x": None}) == {"x": None}


def test_an_argument_without_an_annotation_follows_its_default():
    def body(request, name, count=1, urgent=False): ...

    signature = Function("tool", body, SignedIn(), "t", None, "").signature
    assert signature.bind({"name": "a", "count": "2", "urgent": "false"}) == {
        "name": "a",
        "count": 2,
        "urgent": False,
    }


@pytest.mark.parametrize("kind", [Tree, Signature])
def test_a_type_that_a_schema_cannot_carry_is_refused(kind):
    with pytest.raises(TypeError):
        taking(kind)


@given(
    st.sampled_from([taking(case[0]) for case in CASES]),
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["x", "enum"]), inner),
        max_leaves=4,
    ),
)
def test_any_json_is_bound_or_refused(signature, value):
    with suppress(InvalidParams):
        assert list(signature.bind({"x": value})) == ["x"]
