from wagtail import blocks
from wagtail.fields import StreamField
from wagtail.models import Page
from wagtail.search import index


class Article(Page):
    body = StreamField(
        [("paragraph", blocks.RichTextBlock()), ("related", blocks.PageChooserBlock())]
    )

    content_panels = [*Page.content_panels, "body"]
    search_fields = [*Page.search_fields, index.SearchField("body")]
