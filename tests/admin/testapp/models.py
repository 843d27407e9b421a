from django.conf import settings
from django.db import models


class Shelf(models.Model):
    name = models.CharField(max_length=50)
    keeper = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")

    class Meta:
        verbose_name_plural = "shelves"


class Book(models.Model):
    title = models.CharField(max_length=100)
    status = models.CharField(max_length=10, choices=[("out", "Published"), ("draft", "Draft")])
    price = models.DecimalField(max_digits=8, decimal_places=2, default=10)
    isbn = models.CharField(max_length=20, null=True, blank=True)
    released = models.DateField(null=True)
    signed = models.BooleanField(default=False)
    shelf = models.ForeignKey(Shelf, models.CASCADE, related_name="books")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # The admin shows none of these.
    margin = models.IntegerField(default=0)
    buyer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", null=True)
    api_key = models.CharField(max_length=40, default="key-123")

    def get_absolute_url(self):
        return f"/books/{self.pk}/"


class Diary(models.Model):
    """The admin shows staff only their own."""

    text = models.CharField(max_length=100)
    mood = models.CharField(max_length=100, default="calm")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")


class Receipt(models.Model):
    """Not in the admin."""

    amount = models.IntegerField(default=0)
    download_key = models.CharField(max_length=40, default="")
    book = models.ForeignKey(Book, models.CASCADE, related_name="receipts")
