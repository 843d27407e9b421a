from django.db import models
from modelcluster.contrib.taggit import ClusterTaggableManager
from modelcluster.fields import ParentalKey, ParentalManyToManyField
from modelcluster.models import ClusterableModel
from taggit.models import TaggedItemBase
from wagtail import blocks
from wagtail.admin.panels import FieldPanel, InlinePanel
from wagtail.contrib.forms.models import AbstractEmailForm, AbstractFormField
from wagtail.contrib.table_block.blocks import TableBlock
from wagtail.contrib.typed_table_block.blocks import TypedTableBlock
from wagtail.documents.blocks import DocumentChooserBlock
from wagtail.embeds.blocks import EmbedBlock
from wagtail.fields import RichTextField, StreamField
from wagtail.images.blocks import ImageBlock, ImageChooserBlock
from wagtail.models import DraftStateMixin, Orderable, Page, RevisionMixin
from wagtail.search import index
from wagtail.snippets.blocks import SnippetChooserBlock
from wagtail.snippets.models import register_snippet

from tests.harness.docs import run_examples


@register_snippet
class Author(DraftStateMixin, RevisionMixin, models.Model):
    name = models.CharField(max_length=100)
    description = RichTextField(blank=True)  # Also the name of one of a family's options.


class Step(blocks.StructBlock):
    text = blocks.RichTextBlock()
    effort = blocks.ChoiceBlock(choices=[("S", "Small"), ("L", "Large")])
    tools = blocks.ListBlock(blocks.CharBlock())


class Body(blocks.StreamBlock):
    heading = blocks.StructBlock(
        [("text", blocks.CharBlock()), ("size", blocks.ChoiceBlock(choices=[("h3", "H3")]))]
    )
    text = blocks.RichTextBlock()
    plain = blocks.TextBlock()
    quote = blocks.StructBlock([("text", blocks.TextBlock()), ("by", blocks.CharBlock())])
    steps = blocks.ListBlock(Step())
    table = TableBlock()
    typed = TypedTableBlock([("text", blocks.CharBlock()), ("page", blocks.PageChooserBlock())])
    embed = EmbedBlock()
    image = ImageBlock()
    photo = ImageChooserBlock()
    page = blocks.PageChooserBlock()
    pages = blocks.ListBlock(blocks.PageChooserBlock())
    document = DocumentChooserBlock()
    author = SnippetChooserBlock(Author)
    price = run_examples("wagtail.md", "Blocks")["PriceBlock"]()


class Section(Page):
    """It has no api_fields."""

    intro = RichTextField(blank=True)
    memo = models.TextField(blank=True)
    briefing = RichTextField(blank=True)

    content_panels = [
        *Page.content_panels,
        "intro",
        "memo",
        FieldPanel("briefing", permission="superuser"),
    ]
    search_fields = [*Page.search_fields, index.SearchField("intro")]


class ArticleTag(TaggedItemBase):
    content_object = ParentalKey("Article", related_name="tagged_items", on_delete=models.CASCADE)


class Article(Page):
    summary = models.CharField(max_length=200, blank=True)
    body = StreamField(Body(), blank=True)
    notes = models.TextField(blank=True)
    tags = ClusterTaggableManager(through=ArticleTag, blank=True)
    authors = ParentalManyToManyField(Author, blank=True)

    content_panels = [*Page.content_panels, "summary", InlinePanel("talks", heading="Programme")]
    api_fields = ["summary", "body", "tags", "authors", "talks"]
    search_fields = [*Page.search_fields, index.SearchField("body"), index.SearchField("notes")]


class Talk(ClusterableModel, Orderable):
    page = ParentalKey(Article, related_name="talks", on_delete=models.CASCADE)
    topic = models.CharField(max_length=100)
    more = models.ForeignKey(Page, models.SET_NULL, null=True, blank=True, related_name="+")
    fee = models.IntegerField(default=0)

    panels = ["topic", "more"]


class Slide(models.Model):
    talk = ParentalKey(Talk, related_name="slides", on_delete=models.CASCADE)
    title = models.CharField(max_length=100)


class Question(AbstractFormField):
    page = ParentalKey("Form", related_name="form_fields", on_delete=models.CASCADE)


class Form(AbstractEmailForm):
    thank_you_text = RichTextField(blank=True)

    api_fields = ["form_fields", "to_address", "from_address", "subject", "thank_you_text"]
