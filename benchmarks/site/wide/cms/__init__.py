"""The site's Wagtail pages."""
