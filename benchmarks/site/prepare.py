"""Add one side's tables, fill the database if it is empty, and print a token for each user."""

import json
import sys
from importlib import import_module

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction

from benchmarks import data


def add_orders(rows: int) -> None:
    users, orders = apps.get_model("auth.User"), apps.get_model("shop.Order")
    users.objects.bulk_create(users(pk=n, username=f"user{n}") for n in range(1, data.USERS + 1))
    orders.objects.bulk_create(
        orders(pk=key, owner_id=data.owner(key), **data.fields(key))
        for key in range(1, data.BLOCK + 1)
    )
    columns = ", ".join(["owner_id", *data.FIELDS])
    with connection.cursor() as cursor:
        for offset in range(data.BLOCK, rows, data.BLOCK):
            cursor.execute(
                f"INSERT INTO shop_order (id, {columns}) "
                f"SELECT id + %s, {columns} FROM shop_order WHERE id <= %s ORDER BY id",
                [offset, data.BLOCK],
            )


def add_grants() -> None:
    """Grant each row to its owner, so that Guardian and Owner give the same answers."""
    view = apps.get_model("auth.Permission").objects.get(codename="view_order")
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO guardian_userobjectpermission "
            "(object_pk, user_id, content_type_id, permission_id) "
            "SELECT CAST(id AS varchar), owner_id, %s, %s FROM shop_order",
            [view.content_type_id, view.pk],
        )


def main(rows: int) -> None:
    django.setup()
    if "shop_order" in connection.introspection.table_names():
        call_command("migrate", verbosity=0)
    else:
        # The shop has no migrations, and its tables point at the users'.
        call_command("migrate", "auth", verbosity=0)
        call_command("migrate", run_syncdb=True, verbosity=0)
        with transaction.atomic():
            add_orders(rows)
            if apps.is_installed("guardian"):
                add_grants()
    side = import_module(f"benchmarks.site.sides.{settings.BENCH['side']}")
    tokens = [side.issue(user) for user in apps.get_model("auth.User").objects.order_by("pk")]
    with connection.cursor() as cursor:
        # Now, or PostgreSQL would start on it by itself in the middle of a run.
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "ANALYZE")
    json.dump(tokens, sys.stdout)


if __name__ == "__main__":
    main(int(sys.argv[1]))
