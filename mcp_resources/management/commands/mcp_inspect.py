import json
from collections.abc import Iterator
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.http import HttpRequest

from mcp_resources.management.callers import add_caller_arguments, caller_from
from mcp_resources.protocol.errors import NotFound, ProtocolError
from mcp_resources.reading import paging
from mcp_resources.reading.contents import JSON_TYPE
from mcp_resources.reading.explain import why_hidden
from mcp_resources.reading.faults import Absent, contained
from mcp_resources.reading.reader import Reader

_COUNTED_ROWS = 1000


class Command(BaseCommand):
    help = "Show what a user's assistant sees: everything, or one URI and why it is hidden."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("uri", nargs="?")
        add_caller_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        def job(request: HttpRequest) -> str:
            reader = Reader(request)
            return _read(reader, options["uri"]) if options["uri"] else "\n".join(_overview(reader))

        try:
            text = caller_from(options).run(job)
        except ProtocolError as error:
            raise CommandError(error.message) from None
        # Rows hold what people wrote, which must not drive the terminal.
        self.stdout.write(
            "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
        )


def _read(reader: Reader, uri: str) -> str:
    try:
        contents = reader.read(uri)
    except NotFound:
        reasons = "\n".join(why_hidden(reader, uri))
        raise CommandError(f"The assistant is told that {uri!r} is not found.\n{reasons}") from None
    if isinstance(contents.data, bytes):
        return f"{len(contents.data)} bytes of {contents.mime_type}"
    if contents.mime_type == JSON_TYPE and contents.data.startswith('{"uri":'):
        return json.dumps(json.loads(contents.data), indent=2, ensure_ascii=False)
    return contents.data


def _overview(reader: Reader) -> Iterator[str]:
    catalog = reader.catalog
    for name in sorted({*catalog.declared, *catalog.exposures}):
        family = catalog.families.get(name)
        if family is None:
            reasons = [error.message for error in catalog.errors(name)]
            yield f"{name}: not served. {' '.join(reasons) or 'It is turned off in the admin.'}"
        elif (access := reader.access(family)) is None:
            yield f"{name}: hidden by {family.policy!r}"
        elif (page := contained(family, paging.scan, access, (), _COUNTED_ROWS)) is Absent.FAILED:
            yield f"{name}: cannot be read. The log has the cause."
        else:
            count = f"{len(page.rows)}{' or more' if page.next else ''}"
            yield f"{name}: {count} visible at {family.uri}"
            yield f"  policy: {family.policy!r}"
            yield f"  fields: {', '.join(reader.fields(access))}"
            notices = (*catalog.problems.get(name, ()), *catalog.notices(family))
            yield from (f"  note: {notice.message}" for notice in notices)
    for functions in (catalog.resources, catalog.prompts, catalog.tools):
        for key, function in functions.items():
            verdict = "offered" if reader.may_use(function) else f"hidden by {function.policy!r}"
            yield f"{function.kind} {key}: {verdict}"
