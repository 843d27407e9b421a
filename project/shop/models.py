from django.conf import settings
from django.db import models
from django.utils import timezone


class Supplier(models.Model):
    name = models.CharField(max_length=100)
    email = models.EmailField(blank=True)
    terms = models.TextField(blank=True)
    is_active = models.BooleanField("active", default=True)

    def __str__(self):
        return self.name


class Product(models.Model):
    sku = models.CharField("SKU", max_length=20, unique=True)
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    price = models.DecimalField(max_digits=8, decimal_places=2, help_text="In US dollars.")
    cost = models.DecimalField(max_digits=8, decimal_places=2, help_text="What the shop pays.")
    stock = models.PositiveIntegerField(default=0)
    supplier = models.ForeignKey(Supplier, models.PROTECT, related_name="products")

    def __str__(self):
        return self.name


class Order(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending", "Awaiting payment"
        PAID = "paid"
        CANCELLED = "cancelled"
        REFUNDED = "refunded"

    number = models.CharField(max_length=20, unique=True)
    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="orders")
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    total = models.DecimalField(max_digits=10, decimal_places=2, help_text="In US dollars.")
    placed_at = models.DateTimeField(default=timezone.now)
    shipped_on = models.DateField(null=True, blank=True)
    staff_notes = models.TextField(blank=True, help_text="Never shown to the customer.")

    def __str__(self):
        return self.number


class OrderLine(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    product = models.ForeignKey(Product, models.PROTECT, related_name="+")
    quantity = models.PositiveIntegerField(default=1)
    unit_price = models.DecimalField(max_digits=8, decimal_places=2, help_text="In US dollars.")

    def __str__(self):
        return f"{self.quantity} x {self.product}"
