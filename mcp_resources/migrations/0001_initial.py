import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Activity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, verbose_name="time")),
                ("user", models.CharField(blank=True, max_length=255, verbose_name="user")),
                ("client", models.CharField(blank=True, max_length=100, verbose_name="client")),
                ("method", models.CharField(max_length=100, verbose_name="method")),
                (
                    "target",
                    models.CharField(blank=True, max_length=500, verbose_name="URI or name"),
                ),
                ("outcome", models.CharField(max_length=20, verbose_name="outcome")),
                ("address", models.CharField(blank=True, max_length=45, verbose_name="address")),
            ],
            options={
                "verbose_name": "activity entry",
                "verbose_name_plural": "activity entries",
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Exposure",
            fields=[
                (
                    "name",
                    models.CharField(
                        max_length=200, primary_key=True, serialize=False, verbose_name="name"
                    ),
                ),
                ("model", models.CharField(max_length=200, verbose_name="model")),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                (
                    "narrows_code",
                    models.BooleanField(
                        default=False, verbose_name="narrows a family declared in code"
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                ("fields", models.JSONField(blank=True, default=list, verbose_name="fields")),
                (
                    "title_field",
                    models.CharField(blank=True, max_length=200, verbose_name="title field"),
                ),
                (
                    "search_fields",
                    models.JSONField(blank=True, default=list, verbose_name="search fields"),
                ),
                (
                    "policy",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("admin", "Same as the admin"),
                            ("permission", "Users with the view permission"),
                            ("owner", "The row's owner"),
                            ("via", "Whoever sees the parent"),
                            ("guardian", "Users granted that row"),
                            ("signed_in", "Any signed-in user"),
                            ("public", "Everyone (public)"),
                            ("named", "A policy of this site"),
                        ],
                        default="admin",
                        max_length=20,
                        verbose_name="who may read",
                    ),
                ),
                (
                    "policy_argument",
                    models.CharField(blank=True, max_length=200, verbose_name="policy argument"),
                ),
                (
                    "conditions",
                    models.JSONField(blank=True, default=list, verbose_name="row conditions"),
                ),
                (
                    "with_url",
                    models.BooleanField(
                        default=False, verbose_name="include each row's web address"
                    ),
                ),
                (
                    "ttl_ms",
                    models.PositiveIntegerField(default=0, verbose_name="cache lifetime (ms)"),
                ),
                (
                    "dropped_fields",
                    models.JSONField(blank=True, default=list, verbose_name="dropped fields"),
                ),
            ],
            options={
                "verbose_name": "exposure",
                "verbose_name_plural": "exposures",
            },
        ),
        migrations.CreateModel(
            name="Prompt",
            fields=[
                (
                    "name",
                    models.SlugField(
                        max_length=64, primary_key=True, serialize=False, verbose_name="name"
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200, verbose_name="title")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "text",
                    models.TextField(
                        help_text="Write {name} where the value of an argument goes.",
                        verbose_name="text",
                    ),
                ),
                ("arguments", models.JSONField(blank=True, default=list, verbose_name="arguments")),
                (
                    "audience",
                    models.CharField(
                        choices=[
                            ("signed_in", "Any signed-in user"),
                            ("staff", "Staff"),
                            ("group", "Members of a group"),
                            ("public", "Everyone (public)"),
                        ],
                        default="signed_in",
                        max_length=20,
                        verbose_name="audience",
                    ),
                ),
                ("group", models.CharField(blank=True, max_length=150, verbose_name="group")),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
            ],
            options={
                "verbose_name": "prompt",
                "verbose_name_plural": "prompts",
            },
        ),
        migrations.CreateModel(
            name="StoredSubscription",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("session", models.CharField(db_index=True, max_length=64)),
                ("owner", models.CharField(db_index=True, max_length=255)),
                ("uri", models.TextField()),
                ("digest", models.CharField(max_length=64)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("nonce", models.UUIDField(editable=False, null=True, unique=True)),
                ("families", models.JSONField(blank=True, null=True, verbose_name="limited to")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("expires_at", models.DateTimeField(verbose_name="expires")),
                (
                    "last_used_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="last used"),
                ),
                ("revoked_at", models.DateTimeField(blank=True, null=True, verbose_name="revoked")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mcp_tokens",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="user",
                    ),
                ),
            ],
            options={
                "verbose_name": "token",
                "verbose_name_plural": "tokens",
                "permissions": [("revoke_token", "Can revoke token")],
                "default_permissions": ("view",),
            },
        ),
    ]
