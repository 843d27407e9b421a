import uuid

from django.contrib.contenttypes.fields import GenericForeignKey, GenericRelation
from django.contrib.contenttypes.models import ContentType
from django.db import models


class Row(models.Model):
    name = models.CharField(max_length=100, default="")
    shown = models.BooleanField(default=True)

    class Meta:
        abstract = True

    def __str__(self):
        return "STR-SECRET"


class Shelf(Row):
    slug = models.SlugField(unique=True, null=True)


class Label(Row):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)


class Remark(Row):
    content_type = models.ForeignKey(ContentType, models.CASCADE, null=True, related_name="+")
    object_id = models.CharField(max_length=40, null=True)
    about = GenericForeignKey()


class Item(Row):
    text = models.CharField(max_length=100, null=True)
    body = models.TextField(null=True)
    state = models.CharField(
        max_length=10, null=True, choices=[("new", "Brand new"), ("old", "Used"), ("bad", "Broken")]
    )
    stars = models.IntegerField(null=True, choices=[(1, "Poor"), (3, "Fair"), (5, "Great")])
    count = models.BigIntegerField(null=True)
    price = models.DecimalField(
        "unit price", max_digits=15, decimal_places=2, null=True, help_text="In euros."
    )
    weight = models.FloatField(null=True)
    flag = models.BooleanField(null=True)
    day = models.DateField(null=True)
    moment = models.DateTimeField(null=True)
    clock = models.TimeField(null=True)
    length = models.DurationField(null=True)
    code = models.UUIDField(null=True)
    address = models.GenericIPAddressField(null=True)
    data = models.JSONField(null=True)
    private = models.CharField(max_length=20, default="")
    owner = models.ForeignKey("auth.User", models.DO_NOTHING, null=True, related_name="+")
    shelf = models.ForeignKey(Shelf, models.CASCADE, null=True, related_name="items")
    labels = models.ManyToManyField(Label, related_name="items")
    remarks = GenericRelation(Remark)


class Manual(Row):
    item = models.OneToOneField(Item, models.CASCADE, related_name="manual")


class Seat(Row):
    pk = models.CompositePrimaryKey("line", "number")
    line = models.CharField(max_length=5)
    number = models.IntegerField()


class Ghost(Row):
    """Has no table."""

    class Meta:
        managed = False
