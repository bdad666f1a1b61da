"""Whether what the release gave is contained in what today's code gives. Additions are fine."""

from collections.abc import Mapping
from pathlib import Path

_ABSENT = object()


def _part(value, name):
    if isinstance(value, Mapping):
        return value.get(name, _ABSENT)
    return getattr(value, name, _ABSENT)


def lost_values(released, today, ignore=("version",), where=""):
    """Where `today`, as data or as objects, does not hold the values of the JSON `released`."""
    if today is _ABSENT:
        return [f"{where} is missing"]
    if isinstance(released, dict):
        parts = [(name, value, _part(today, name)) for name, value in released.items()]
    elif isinstance(released, list) and kind(today) == "list" and len(released) == len(today):
        parts = list(zip(range(len(today)), released, today, strict=True))
    else:
        return [] if released == today else [f"{where} was {released!r} and is {today!r}"]
    return [
        loss
        for name, old, new in parts
        if name not in ignore
        for loss in lost_values(old, new, ignore, f"{where}/{name}")
    ]


def kind(value):
    kinds = {
        "null": type(None),
        "bool": bool,
        "number": int | float,
        "text": str,
        "path": Path,
        "list": list | tuple | set | frozenset,
        "mapping": Mapping,
    }
    found = (name for name, types in kinds.items() if isinstance(value, types))
    return next(found, "method" if callable(value) else "object")


def lost_names(shape, values, where=""):
    """Where none of `values` has a key, attribute or type that `shape` records.

    A shape is a kind, `[the items' shape]`, or `{name: shape}`, in which `.name` is an attribute.
    """
    if isinstance(shape, str):
        kinds = {kind(value) for value in values}
        return [] if shape in {"null", *kinds} else [f"{where} was {shape} and is {kinds}"]
    if isinstance(shape, list):
        items = [item for value in values if kind(value) == "list" for item in value]
        return lost_names(shape[0], items, f"{where}[]") if items else [f"{where} has no items"]
    losses = []
    for name, inner in shape.items():
        if name.startswith("."):
            parts = [getattr(value, name[1:]) for value in values if hasattr(value, name[1:])]
        else:
            parts = [value[name] for value in values if kind(value) == "mapping" and name in value]
        here = f"{where}/{name}"
        losses += lost_names(inner, parts, here) if parts else [f"{here} is missing"]
    return losses
