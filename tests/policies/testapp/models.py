import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from tests.policies.testapp.tenancy import TenantManager, UserManager


class Row(models.Model):
    title = models.CharField(max_length=50, default="")
    secret = models.CharField(max_length=50, default="")
    state = models.CharField(max_length=10, default="open")
    score = models.IntegerField(null=True)
    rank = models.IntegerField(default=0)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, "+", null=True)
    members = models.ManyToManyField(settings.AUTH_USER_MODEL, "+")

    class Meta:
        abstract = True

    def __str__(self):
        return self.secret


class Folder(Row):
    code = models.CharField(max_length=10, unique=True, null=True)
    parent = models.ForeignKey("self", models.SET_NULL, "children", null=True)
    cover = models.ForeignKey("Note", models.SET_NULL, "covered", null=True)


class Tag(Row):
    pass


class Note(Row):
    folder = models.ForeignKey(Folder, models.SET_NULL, "notes", null=True)
    archive = models.ForeignKey(Folder, models.SET_NULL, "archived", to_field="code", null=True)
    tags = models.ManyToManyField(Tag, "notes")
    written = models.DateTimeField(null=True)


class NoteProxy(Note):
    class Meta:
        proxy = True


class Entry(models.Model):
    pk = models.CompositePrimaryKey("folder", "line")
    folder = models.ForeignKey(Folder, models.CASCADE, "entries")
    line = models.IntegerField()
    title = models.CharField(max_length=50, default="")


class Place(models.Model):
    title = models.CharField(max_length=50, default="")


class Diner(Place):
    state = models.CharField(max_length=10, default="open")


class Review(models.Model):
    title = models.CharField(max_length=50, default="")
    place = models.ForeignKey(Place, models.CASCADE, "reviews", null=True)
    diner = models.ForeignKey(Diner, models.CASCADE, "diner_reviews", null=True)


class ByUUID(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    title = models.CharField(max_length=50, default="")


class ByText(models.Model):
    id = models.CharField(primary_key=True, max_length=50)
    title = models.CharField(max_length=50, default="")


class Direct(models.Model):
    title = models.CharField(max_length=50, default="")


class DirectUserGrant(UserObjectPermissionBase):
    content_object = models.ForeignKey(Direct, models.CASCADE)


class DirectGroupGrant(GroupObjectPermissionBase):
    content_object = models.ForeignKey(Direct, models.CASCADE)


class Mixed(models.Model):
    """Users' grants are direct, and groups' generic."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    title = models.CharField(max_length=50, default="")


class MixedUserGrant(UserObjectPermissionBase):
    content_object = models.ForeignKey(Mixed, models.CASCADE)


class Customer(models.Model):
    tenant = models.CharField(max_length=10)
    title = models.CharField(max_length=50)

    objects = TenantManager()


class Invoice(models.Model):
    tenant = models.CharField(max_length=10)
    title = models.CharField(max_length=50)
    customer = models.ForeignKey(Customer, models.CASCADE, "invoices", null=True)

    objects = TenantManager()


class PastManager(models.Manager):
    def get_queryset(self):
        return super().get_queryset().annotate(until=models.Value(timezone.now()))


class PastInvoice(Invoice):
    objects = PastManager()

    class Meta:
        proxy = True


class OwnInvoice(Invoice):
    objects = UserManager()

    class Meta:
        proxy = True


class Shelf(models.Model):
    """Routed to another database than its books, by the tests that ask for it."""

    title = models.CharField(max_length=50, default="")
    state = models.CharField(max_length=10, default="open")


class Book(models.Model):
    title = models.CharField(max_length=50, default="")
    state = models.CharField(max_length=10, default="open")
    shelf = models.ForeignKey(Shelf, models.DO_NOTHING, "books", db_constraint=False, null=True)


class Sample(models.Model):
    """Columns that Django converts on their way out of the database."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    flag = models.BooleanField(null=True)
    price = models.DecimalField(max_digits=8, decimal_places=2, null=True)
    moment = models.DateTimeField(null=True)
    day = models.DateField(null=True)
    clock = models.TimeField(null=True)
    span = models.DurationField(null=True)
    data = models.JSONField(null=True)
    blob = models.BinaryField(null=True)
    address = models.GenericIPAddressField(null=True)
    percent = models.CharField(max_length=20, default="")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, "+", null=True)


class Dated(models.Model):
    moment = models.DateTimeField(primary_key=True)
    title = models.CharField(max_length=50, default="")
