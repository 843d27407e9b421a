from django.db import migrations, models

PARENT = models.OneToOneField(
    "wagtailcore.Page", models.CASCADE, parent_link=True, primary_key=True
)


class Migration(migrations.Migration):
    dependencies = [("wagtailcore", "__latest__")]
    operations = [
        migrations.CreateModel(
            "Article",
            [("page_ptr", PARENT), ("body", models.JSONField())],
            bases=("wagtailcore.page",),
        )
    ]
