"""Inspects TVM's Python API directly, independently of the extraction that the tests check."""

import importlib
import inspect

from tvm.script import relax as R


def list_public_members(dotted_name):
    owner, _, name = dotted_name.rpartition(".")
    return [member for member in dir(getattr(importlib.import_module(owner), name)) if not member.startswith("_")]


def get_nn_signatures():
    """Return the name of each parameter of each `R.nn` function, and whether it is required."""
    return {
        name: [(p.name, p.default is p.empty) for p in inspect.signature(function).parameters.values()]
        for name, function in vars(R.nn).items()
        if inspect.isfunction(function)
    }
