from tests.changes.site.families import declare

declare()
