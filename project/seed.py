"""The demo's invented content."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from io import BytesIO

from django.contrib.auth.models import Permission, User
from django.core.files.base import ContentFile
from django.utils.text import slugify
from PIL import Image, ImageDraw

from mcp_resources.models import Exposure
from project.blog.models import Article, Author, Tag
from project.notes.models import Note, Project
from project.shop.models import Order, Product, Supplier

USERS = {
    "admin": "superuser",
    "editor": "staff; may view and change the blog",
    "alice": "customer and author",
    "bob": "customer and author",
}

AUTHORS = {
    "editor": ("Edith Marsh", "Runs the trial beds and edits the blog."),
    "alice": ("Alice Okafor", "Grows more tomatoes than her street can eat."),
    "bob": ("Bob Lindqvist", "Gardens on a north-facing balcony."),
}

# Author, title, date (None for a draft), tags, cover colour, body.
ARTICLES = [
    (
        "editor",
        "Starting tomatoes indoors",
        date(2026, 2, 16),
        ["Vegetables", "Sowing"],
        "tomato",
        "Sow six to eight weeks before the last frost, a quarter of an inch deep, and keep the "
        "tray warm.\n\nOnce the seedlings are up they need light more than heat. Bury the stem "
        "when you pot them on: it will grow roots.",
    ),
    (
        "alice",
        "Compost in a small yard",
        date(2026, 4, 6),
        ["Soil"],
        "sienna",
        "One bin is enough. Add two buckets of dry leaves or torn cardboard for each bucket of "
        "kitchen scraps.\n\nIf it smells, add more leaves. If nothing happens, add water.",
    ),
    (
        "bob",
        "Herbs that put up with shade",
        date(2026, 5, 18),
        ["Herbs"],
        None,
        "Mint, chives and parsley manage on three hours of sun. Basil does not.\n\nGive mint a "
        "pot of its own, or it will take the others.",
    ),
    (
        "editor",
        "Saving bean seed",
        date(2026, 9, 7),
        ["Vegetables", "Sowing"],
        "goldenrod",
        "Leave the best pods on the plant until they rattle. Shell them, dry them for two more "
        "weeks, and store them somewhere cool and dark.",
    ),
    (
        "alice",
        "Garlic through the winter",
        None,
        ["Vegetables"],
        "thistle",
        "Plant the fattest cloves in October, point up. Still to write: mulch, and when to lift.",
    ),
    ("bob", "A pond in a barrel", None, [], None, "Half a barrel, a dwarf lily and no fish."),
]

# SKU, name, price, stock, description.
PRODUCTS = [
    ("SD-TOM", "Brandywine tomato seeds", "3.95", 140, "Large pink fruit. About 30 seeds."),
    ("SD-BAS", "Genovese basil seeds", "2.95", 210, "The basil for pesto. About 200 seeds."),
    ("SD-BEA", "Scarlet runner bean seeds", "4.50", 0, "A climber with red flowers. 25 seeds."),
    ("TL-TRO", "Stainless trowel", "19.90", 32, "Ash handle, with depth marks on the blade."),
    ("TL-PRU", "Bypass pruners", "34.00", 11, "For stems up to three quarters of an inch."),
    ("GR-TRA", "Seed tray with lid", "8.25", 76, "Twenty-four cells, reusable."),
]

PROJECTS = {
    "Community garden": ["alice", "bob"],
    "Greenhouse": ["alice"],
    "Balcony": ["bob"],
}

# Project, owner, title, shared, body.
NOTES = [
    ("Community garden", "alice", "Watering rota", True, "Alice on Mondays, Bob on Thursdays."),
    ("Community garden", "alice", "Grant application", False, "Ask for $400 for raised beds."),
    ("Community garden", "bob", "Shed repairs", False, "The roof leaks over the seed shelf."),
    ("Greenhouse", "alice", "Tomato trial", False, "Brandywine split after the heavy watering."),
    ("Greenhouse", "alice", "Heating costs", True, "Bubble wrap on the north wall helped most."),
    ("Balcony", "bob", "Pots to replace", False, "Two terracotta pots cracked in the frost."),
]

# What a superuser would pick in the admin. Suppliers are left for you to try.
EXPOSURES = {
    "blog.tag": {
        "fields": ["name", "articles"],
        "title_field": "name",
        "search_fields": ["name"],
        "policy": "signed_in",
    },
    "shop.product": {
        "fields": ["sku", "name", "description", "price", "stock"],
        "title_field": "name",
        "search_fields": ["name", "description"],
        "policy": "signed_in",
    },
    "shop.orderline": {
        "fields": ["order", "product", "quantity", "unit_price"],
        "policy": "via",
        "policy_argument": "order",
    },
}


def seed():
    users = seed_users()
    seed_blog(users)
    seed_shop(users)
    seed_notes(users)
    for name, choices in EXPOSURES.items():
        Exposure.objects.get_or_create(name=name, defaults={"model": name, **choices})


def seed_users():
    users = {
        name: User.objects.create_user(
            name,
            email=f"{name}@example.com",
            password=name,
            is_staff=name in ("admin", "editor"),
            is_superuser=name == "admin",
        )
        for name in USERS
    }
    users["editor"].user_permissions.set(
        Permission.objects.filter(content_type__app_label="blog", codename__regex="^(view|change)_")
    )
    return users


def draw_cover(colour):
    image = Image.new("RGB", (720, 240), "honeydew")
    draw = ImageDraw.Draw(image)
    for plant in range(6):
        x, y = 60 + 120 * plant, 70 + 30 * (plant % 3)
        draw.line([(x, y), (x, 240)], "seagreen", width=6)
        draw.circle((x, y), 32, colour)
    png = BytesIO()
    image.save(png, "PNG")
    return ContentFile(png.getvalue(), name=f"{colour}.png")


def seed_blog(users):
    authors = {
        username: Author.objects.create(user=users[username], name=name, bio=bio, phone="555-0100")
        for username, (name, bio) in AUTHORS.items()
    }
    for username, title, published_on, tags, colour, body in ARTICLES:
        article = Article.objects.create(
            title=title,
            slug=slugify(title),
            body=body,
            status=Article.Status.PUBLISHED if published_on else Article.Status.DRAFT,
            author=authors[username],
            cover=draw_cover(colour) if colour else "",
            published_on=published_on,
            editor_notes="Check the dates for colder zones.",
        )
        article.tags.set(Tag.objects.get_or_create(name=name)[0] for name in tags)


def seed_shop(users):
    growers = Supplier.objects.create(name="Valley Growers", email="growers@example.com")
    forge = Supplier.objects.create(name="Cascade Forge", terms="Net 30; 5% off by the case.")
    products = [
        Product.objects.create(
            sku=sku,
            name=name,
            description=description,
            price=Decimal(price),
            cost=round(Decimal(price) * Decimal("0.6"), 2),
            stock=stock,
            supplier=forge if sku.startswith("TL") else growers,
        )
        for sku, name, price, stock, description in PRODUCTS
    ]
    unpaid = {3: "cancelled", 8: "refunded", 10: "refunded", 17: "pending", 18: "pending"}
    for index in range(1, 19):
        status = unpaid.get(index, "paid")
        placed_at = datetime(2026, 3, 1, 10, 30, tzinfo=UTC) + timedelta(days=10 * index)
        shipped = status in ("paid", "refunded")
        basket = {products[index % 6]: 1 + index % 3, products[(index + 1 + index % 4) % 6]: 1}
        order = Order.objects.create(
            number=f"FS-{1000 + index}",
            customer=users["bob" if index % 3 == 0 else "alice"],
            status=status,
            total=sum(product.price * quantity for product, quantity in basket.items()),
            placed_at=placed_at,
            shipped_on=placed_at.date() + timedelta(days=2) if shipped else None,
            staff_notes="Second refund this year." if index == 10 else "",
        )
        for product, quantity in basket.items():
            order.lines.create(product=product, quantity=quantity, unit_price=product.price)


def seed_notes(users):
    projects = {}
    for name, members in PROJECTS.items():
        projects[name] = Project.objects.create(name=name, slug=slugify(name))
        projects[name].members.set(users[member] for member in members)
    for project, owner, title, shared, body in NOTES:
        Note.objects.create(
            project=projects[project], owner=users[owner], title=title, shared=shared, body=body
        )
