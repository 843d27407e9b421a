from django.apps import apps

# The site has its own settings. test_cms.py runs its tests in another process.
collect_ignore = ["test_cms.py" if apps.is_installed("wagtail") else "cms"]
