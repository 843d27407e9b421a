"""Fill a migrated database. User 1 makes the calls, and user 2 is a superuser."""

from datetime import timedelta

from django.contrib.auth.models import Permission, User
from django.core.files.base import ContentFile
from django.db import connection
from django.utils import timezone
from wagtail.models import Page, PageViewRestriction

from benchmarks.data import USERS, owner
from benchmarks.site.wide import data
from benchmarks.site.wide.cms.models import Article
from benchmarks.site.wide.models import Board, Counter, Label, Paper, Project, Ticket
from mcp_resources.models import Activity, Token


def keys(count: int) -> range:
    return range(1, count + 1)


def add_people(size: int) -> None:
    User.objects.bulk_create(
        User(pk=n, username=f"user{n}", is_staff=n <= 2, is_superuser=n == 2)
        for n in keys(data.PEOPLE * size)
    )
    caller = User.objects.get(pk=1)
    caller.user_permissions.add(Permission.objects.get(codename="view_ticket"))
    for n in keys(data.TOKENS * size):
        Token.objects.issue(caller, name=f"Laptop {n}")
    now = timezone.now()
    Activity.objects.bulk_create(
        Activity(at=now - timedelta(minutes=n), user=f"user{owner(n)}", method="ping", outcome="ok")
        for n in keys(data.ROWS * size)
    )


def add_items(size: int) -> None:
    rows, projects = data.ROWS * size, keys(data.PROJECTS * size)
    Board.objects.create(pk=1, title="Everything")
    Label.objects.bulk_create(Label(pk=n, title=f"Label {n}") for n in keys(data.LABELS * size))
    Project.objects.bulk_create(
        Project(pk=n, title=f"Project {n}", owner_id=owner(n)) for n in projects
    )
    Project.members.through.objects.bulk_create(
        Project.members.through(project_id=n, user_id=user)
        for n in projects
        for user in (owner(n), *range(100 + n % 300, 104 + n % 300))
    )
    Ticket.objects.bulk_create(Ticket(pk=n, **data.item(n, size)) for n in keys(rows))
    view = Permission.objects.get(codename="view_ticket")
    columns = "id, title, state, points, due, owner_id, project_id"
    with connection.cursor() as cursor:
        for sql in (
            f"INSERT INTO wide_task ({columns}, board_id, parent_id) SELECT {columns}, 1, "
            f"CASE WHEN id > {USERS} THEN id - {USERS} END FROM wide_ticket",
            "INSERT INTO wide_task_labels (task_id, label_id) SELECT id, 1 FROM wide_task",
            "INSERT INTO wide_task_labels (task_id, label_id) "
            "SELECT task.id, label.id FROM wide_task task, wide_label label "
            f"WHERE task.id > {rows - data.LABELLED} "
            f"AND label.id > {(data.LABELS - data.LABELS_EACH) * size}",
            "INSERT INTO guardian_userobjectpermission "
            "(object_pk, user_id, content_type_id, permission_id) "
            f"SELECT CAST(id AS varchar), owner_id, {view.content_type_id}, {view.pk} "
            "FROM wide_ticket",
        ):
            cursor.execute(sql)
    Counter.objects.bulk_create(Counter(pk=n, title=f"Counter {n}") for n in keys(data.COUNTERS))


def add_papers(size: int) -> None:
    Paper.objects.create(pk=1, title="Text", body=data.text(size))
    Paper.objects.create(pk=2, title="HTML", html=data.html(size))
    Paper.objects.create(pk=3, title="JSON", records=data.records(size))
    Paper.objects.create(
        pk=4,
        title="Files",
        scan=ContentFile(data.blob(size), "scan.pdf"),
        transcript=ContentFile(data.text(size).encode(), "transcript.txt"),
    )


def add_articles(size: int) -> None:
    """The first is the long one, and links to the others. The oldest others have a password."""
    home, count = Page.objects.get(depth=2), data.ARTICLES * size
    for n in range(count):
        body = []
        for block in range(data.BLOCKS * size if n == 0 else 1):
            target = data.FIRST_ARTICLE + count - 1 - block
            link = f'<a linktype="page" id="{target}">link {block}</a>'
            body += [
                {"type": "paragraph", "value": f"<p>Some <b>bold</b> words, and {link}.</p>"},
                {"type": "related", "value": target},
            ]
        title = f"Article {n}{' needle' if n == count - 1 else ''}"
        article = home.add_child(instance=Article(title=title, slug=f"article-{n}", body=body))
        if 0 < n <= data.RESTRICTED * size:
            PageViewRestriction.objects.create(
                page=article, restriction_type="password", password="closed"
            )


def seed(size: int) -> None:
    for add in (add_people, add_items, add_papers, add_articles):
        add(size)
