from django.conf import settings
from django.contrib.auth.models import User
from django.db import models

from benchmarks.site.wide.data import STATES


class Titled(models.Model):
    title = models.CharField(max_length=100)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.title


class Board(Titled):
    pass


class Label(Titled):
    pass


class Project(Titled):
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    members = models.ManyToManyField(User)


class Item(Titled):
    state = models.CharField(max_length=10, choices=[(state, state.title()) for state in STATES])
    points = models.IntegerField()
    due = models.DateTimeField()
    owner = models.ForeignKey(User, models.CASCADE)
    project = models.ForeignKey(Project, models.CASCADE, related_name="%(class)ss")

    class Meta:
        abstract = True


class Ticket(Item):
    """Served under each policy. Nothing links to it, so its families do not affect others."""


class Task(Item):
    board = models.ForeignKey(Board, models.CASCADE, related_name="tasks")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    labels = models.ManyToManyField(Label, related_name="tasks")


class Paper(Titled):
    body = models.TextField()
    html = models.TextField()
    records = models.JSONField(default=list)
    scan = models.FileField()
    transcript = models.FileField()


class Counter(Titled):
    """The only rows that change."""

    value = models.IntegerField(default=0)

    @classmethod
    def bump(cls, key: int) -> int:
        counter = cls.objects.get(pk=key)
        counter.value += 1
        counter.save()
        return counter.value


EXTRAS = [
    type(
        f"Extra{n}", (Ticket,), {"__module__": __name__, "Meta": type("Meta", (), {"proxy": True})}
    )
    for n in range(settings.BENCH["families"])
]
