"""The routes under `/api/sites/{site}`. Every module here has a `router`, and is served."""

from importlib import import_module
from pkgutil import iter_modules

from fastapi import APIRouter


def routers() -> list[APIRouter]:
    return [import_module(f"{__name__}.{found.name}").router for found in iter_modules(__path__)]
