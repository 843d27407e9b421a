"""Time the import of the named modules plus `django.setup()`, in this fresh process."""

import json
import sys
import time
from importlib import import_module

import django

if __name__ == "__main__":
    start = time.perf_counter()
    django.setup()
    for name in sys.argv[1:]:
        import_module(name)
    elapsed = time.perf_counter() - start
    json.dump({"ms": elapsed * 1000, "modules": list(sys.modules)}, sys.stdout)
