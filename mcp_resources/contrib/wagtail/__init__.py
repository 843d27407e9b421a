"""Wagtail's pages, snippets, images and documents: published content only, as Markdown."""
