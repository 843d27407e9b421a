import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_resources.changes.hints import Commit
from mcp_resources.changes.sql import written_by


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ('INSERT INTO "a" ("x") VALUES (%s)', {"+a"}),
        ("insert  or ignore into A values (1)", {"+a"}),
        ("INSERT IGNORE INTO `a` (`x`) VALUES (%s)", {"+a"}),
        ("INSERT INTO a SELECT * FROM b", {"+a"}),
        ("INSERT OR REPLACE INTO a VALUES (1)", {"a"}),
        ("REPLACE INTO a VALUES (1)", {"a"}),
        ("\n  update\tonly public.a set x = 1", {"a"}),
        ('UPDATE "my schema"."A b" SET x = 1', {"a b"}),
        ("UPDATE LOW_PRIORITY IGNORE a SET x = 1", {"a"}),
        ("UPDATE /* hint */ a SET x = 1", {"a"}),
        ("-- it's a note\nUPDATE a SET x = '--' WHERE y = 1; DELETE FROM b", {"a", "b"}),
        ("UPDATE a JOIN b ON a.id = b.id SET b.x = 1", {"a", "b"}),
        ("UPDATE a, b SET b.x = 1, a.y = 2", {"a", "b"}),
        ("UPDATE tables SET x = 1", {"tables"}),
        ("DELETE FROM ONLY a WHERE x IN (SELECT y FROM b)", {"a"}),
        ("DELETE `a` FROM `a` INNER JOIN `b` ON (1) WHERE 1", {"a", "b"}),
        ("WITH gone AS (DELETE FROM a WHERE 1 RETURNING *) INSERT INTO b TABLE gone", {"a", "+b"}),
        ("SELECT 1; UPDATE a SET x = 1", {"a"}),
        ("MERGE INTO a USING b ON 1 WHEN MATCHED THEN DO NOTHING", {"a"}),
        ('TRUNCATE TABLE "a", b; TRUNCATE c', {"a", "b", "c"}),
        ("COPY a FROM STDIN", {"a"}),
        ("COPY a (x) FROM STDIN", {"a"}),
    ],
)
def test_the_tables_that_a_statement_writes(sql, tables):
    assert written_by(sql).tables == tables


@pytest.mark.parametrize("rows", [1, 5000])
@pytest.mark.parametrize("ending", ["ON CONFLICT (x) DO UPDATE SET", "ON DUPLICATE KEY UPDATE"])
def test_an_upsert_may_change_any_row(rows, ending):
    sql = f'INSERT INTO "a" ("x") VALUES {", ".join(["(%s)"] * rows)} {ending} x = 1'
    assert "a" in written_by(sql).tables


@pytest.mark.parametrize("sql", ["", "PRAGMA foreign_keys", "BEGIN", "/* UPDATE a */ SELECT 1"])
def test_other_statements_write_nothing(sql):
    assert written_by(sql) is None


def hinted_keys(sql, params):
    commit = Commit("")
    commit.add(written_by(sql), params)
    return [key for write, given in commit.statements for key in given[write.keys]] or None


UPDATE = 'UPDATE "changes_leaf" SET '
KEY = ' WHERE "changes_leaf"."id" '


@pytest.mark.parametrize(
    ("sql", "params", "keys"),
    [
        (f'{UPDATE}"title" = %s, "secret" = NULL{KEY}= %s', ["x", 5], [5]),
        (f'DELETE FROM "changes_leaf"{KEY}IN (%s, %s)', [5, 6], [5, 6]),
        (f'{UPDATE}"title" = %s{KEY}= %s RETURNING "changes_leaf"."title"', ["x", 5], [5]),
        (f'{UPDATE}"title" = %s{KEY}= %s OR 1 = 1', ["x", 5], None),
        (f'{UPDATE}"title" = %s WHERE "changes_leaf"."owner_id" = %s', ["x", 5], None),
        (f'{UPDATE}"id" = %s{KEY}= %s', [6, 5], None),
        (f"{UPDATE}\"title\" = '%%s'{KEY}= %s", [5], None),
        (f'{UPDATE}"title" = 1; {UPDATE}"title" = %s{KEY}= %s', ["x", 5], None),
    ],
)
def test_rows_are_named_only_where_no_others_can_be_written(sql, params, keys):
    assert hinted_keys(sql, params) == keys


def test_a_delete_reaches_the_tables_that_are_left_to_the_database():
    assert written_by('DELETE FROM "changes_folder"').cascades == {"changes_orphan"}
    assert not written_by('UPDATE "changes_folder" SET "title" = 1').cascades


@pytest.mark.parametrize(
    "piece",
    ["TRUNCATE a, ", "TRUNCATE a, b;", "UPDATE ", 'UPDATE "', "DELETE ", " ", "/*", "'", "a.", ","],
)
def test_a_megabyte_of_repetition_is_parsed(piece):
    """Work that grew with the square of the length would not end."""
    sql = f"DELETE FROM first; UPDATE {piece * (1_000_000 // len(piece))}"
    assert "first" in written_by(sql).tables


WORDS = [UPDATE, KEY, "= %s", '"title" = ', "%s", ", ", "DELETE FROM ", "'", '"', "/*", ";", "a"]


@given(st.lists(st.sampled_from(WORDS), max_size=12).map("".join))
def test_whatever_follows_a_write_does_not_hide_it(rest):
    assert "first" in written_by(f"UPDATE first SET x = 1; {rest}").tables
    written_by(rest)
