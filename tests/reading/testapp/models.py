import uuid

from django.apps import apps
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.contenttypes.fields import GenericForeignKey, GenericRelation
from django.contrib.contenttypes.models import ContentType
from django.db import models
from django.utils.safestring import mark_safe
from django.utils.translation import gettext_lazy as _


class Writer(models.Model):
    name = models.CharField(max_length=100)
    slug = models.SlugField(unique=True, null=True)
    secret = models.CharField(max_length=50, default="")
    friends = models.ManyToManyField("self")

    def __str__(self):
        return f"{self.name} {self.secret}"


class Profile(models.Model):
    writer = models.OneToOneField(Writer, models.CASCADE)


class Label(models.Model):
    name = models.CharField(max_length=50)

    @property
    def description(self):
        return self.name


class Remark(models.Model):
    content_type = models.ForeignKey(ContentType, models.CASCADE, null=True, related_name="+")
    object_id = models.CharField(max_length=50, null=True)
    about = GenericForeignKey()


class Post(models.Model):
    title = models.CharField(max_length=300, default="")
    slug = models.CharField(max_length=100, default="")
    body = models.TextField(default="")
    status = models.CharField(
        max_length=10, default="live", choices=[("draft", _("Draft")), ("live", _("Published"))]
    )
    data = models.JSONField(null=True)
    writer = models.ForeignKey(Writer, models.CASCADE, null=True, related_name="posts")
    editor = models.ForeignKey(Writer, models.CASCADE, null=True, to_field="slug")
    labels = models.ManyToManyField(Label)
    remarks = GenericRelation(Remark)
    cover = models.ImageField(blank=True)
    attachment = models.FileField(blank=True)
    changed = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = _("post")
        verbose_name_plural = _("posts")

    def __str__(self):
        return f"{self.title} {self.body}"

    def get_absolute_url(self):
        return f"/posts/{self.slug}/"

    @property
    def shout(self):
        return self.title.upper()

    def length(self):
        return len(self.body)

    def excerpt(self, length):
        return self.body[:length]


class LiveManager(models.Manager):
    def get_queryset(self):
        return super().get_queryset().filter(status="live")


class LivePost(Post):
    objects = LiveManager()

    class Meta:
        proxy = True


class Review(Post):
    stars = models.IntegerField(default=0)


class Chapter(models.Model):
    writer = models.ForeignKey(Writer, models.CASCADE)
    slug = models.CharField(max_length=50)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["writer", "slug"], name="one_chapter")]


class Point:
    def __init__(self, text):
        self.x, self.y = map(int, text.split(";"))

    def __str__(self):
        return f"{self.x};{self.y}"


class PointField(models.Field):
    """As a third party would write one."""

    def db_type(self, connection):
        return "varchar(50)"

    def from_db_value(self, value, expression, connection):
        return value and Point(value)

    def get_prep_value(self, value):
        return value and str(value)


class HTMLField(models.TextField):
    """Named as django-tinymce's is."""


class Sample(models.Model):
    big = models.BigIntegerField(null=True)
    integer = models.IntegerField(null=True)
    small = models.SmallIntegerField(null=True)
    positive = models.PositiveIntegerField(null=True)
    positive_big = models.PositiveBigIntegerField(null=True)
    positive_small = models.PositiveSmallIntegerField(null=True)
    binary = models.BinaryField(null=True)
    boolean = models.BooleanField(null=True)
    char = models.CharField(max_length=50, null=True)
    date = models.DateField(null=True)
    datetime = models.DateTimeField(null=True)
    decimal = models.DecimalField(max_digits=12, decimal_places=2, null=True)
    tiny = models.DecimalField(max_digits=12, decimal_places=10, null=True)
    duration = models.DurationField(null=True)
    email = models.EmailField(null=True)
    path = models.FilePathField(path="/", null=True)
    float = models.FloatField(null=True)
    address = models.GenericIPAddressField(null=True)
    json = models.JSONField(null=True)
    slug = models.SlugField(null=True)
    text = models.TextField(null=True)
    time = models.TimeField(null=True)
    url = models.URLField(null=True)
    uuid = models.UUIDField(null=True)
    html = HTMLField(null=True)
    point = PointField(null=True)
    size = models.IntegerField(
        null=True, choices=[("Small", [(1, _("Tiny"))]), (2, mark_safe("Large"))]
    )
    doubled = models.GeneratedField(
        expression=models.F("decimal") * 2,
        output_field=models.DecimalField(max_digits=13, decimal_places=2),
        db_persist=True,
    )


class TextKeyed(models.Model):
    key = models.CharField(primary_key=True, max_length=60)


class UUIDKeyed(models.Model):
    key = models.UUIDField(primary_key=True, default=uuid.uuid4)
    remarks = GenericRelation(Remark)


class SmallKeyed(models.Model):
    key = models.SmallAutoField(primary_key=True)


class DecimalKeyed(models.Model):
    key = models.DecimalField(primary_key=True, max_digits=6, decimal_places=2)


class MomentKeyed(models.Model):
    key = models.DateTimeField(primary_key=True)


class Pair(models.Model):
    pk = models.CompositePrimaryKey("writer", "code")
    writer = models.ForeignKey(Writer, models.CASCADE)
    code = models.CharField(max_length=30)


class PairNote(models.Model):
    writer_key = models.BigIntegerField()
    code = models.CharField(max_length=30)
    pair = models.ForeignObject(Pair, models.DO_NOTHING, ["writer_key", "code"], ["writer", "code"])


class LabelView(models.Model):
    name = models.CharField(max_length=50)

    class Meta:
        managed = False
        db_table = "reading_label"


class Gone(models.Model):
    """Its table is never made."""

    label = models.ForeignKey(Label, models.DO_NOTHING, related_name="gone")

    class Meta:
        managed = False


class Orphan(models.Model):
    name = models.CharField(max_length=50)
    gone = models.ForeignKey(Gone, models.DO_NOTHING, db_constraint=False, default=1)


class Account(AbstractBaseUser):
    key = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField(unique=True)

    USERNAME_FIELD = "email"


class Base(models.Model):
    class Meta:
        abstract = True


if apps.app_configs.get("taggit"):
    from taggit.managers import TaggableManager

    class Tagged(models.Model):
        tags = TaggableManager()


if settings.DATABASES["default"]["ENGINE"].endswith("postgresql"):
    from django.contrib.postgres import fields, search

    class Postgres(models.Model):
        """The test makes its table, after the extension that it needs."""

        numbers = fields.ArrayField(models.BigIntegerField(null=True), null=True)
        grid = fields.ArrayField(
            fields.ArrayField(models.DecimalField(max_digits=4, decimal_places=2)), null=True
        )
        pairs = fields.HStoreField(null=True)
        integers = fields.IntegerRangeField(null=True)
        bigs = fields.BigIntegerRangeField(null=True)
        decimals = fields.DecimalRangeField(null=True)
        dates = fields.DateRangeField(null=True)
        moments = fields.DateTimeRangeField(null=True)
        vector = search.SearchVectorField(null=True)

        class Meta:
            managed = False
