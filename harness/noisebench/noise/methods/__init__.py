"""The built-in methods, one a file. noisebench/versions.py lists them."""

from importlib import import_module

from noisebench import versions

for _name in versions.METHODS:
    import_module(f"{__name__}.{_name}")
