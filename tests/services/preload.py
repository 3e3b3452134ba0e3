"""Importing this loads all of the product, and the default algorithm's loops. See forking.py."""

import gc
import importlib
import pkgutil

import streambayes
from deploy.image import warm

for module in pkgutil.walk_packages(streambayes.__path__, "streambayes."):
    if module.name != "streambayes.__main__":
        importlib.import_module(module.name)
warm.main("weighted")
gc.collect()
gc.freeze()
