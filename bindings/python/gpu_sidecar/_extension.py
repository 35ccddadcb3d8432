"""Initialises an extension module whose library is already verified and loaded."""

from __future__ import annotations

import sys
import threading
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from ._error import Error

# Python never unloads an extension, so each entry keeps its package loaded for good.
_owners: dict[str, object] = {}
modules: dict[str, ModuleType] = {}
_lock = threading.RLock()


def _initialise(name: str, file: str, path: str) -> ModuleType:
    if name in sys.modules:
        raise Error(
            "dependency-conflict",
            f"{sys.modules[name]!r} is imported under its name",
            "import only one of them",
            file,
        )
    loader = ExtensionFileLoader(name, path)
    spec = ModuleSpec(name, loader, origin=path)
    spec.has_location = True
    try:
        module = sys.modules[name] = module_from_spec(spec)
        loader.exec_module(module)
    except Exception as error:
        sys.modules.pop(name, None)
        raise Error(
            "load-failed",
            f"importing it raised {type(error).__name__}: {error}",
            "install what it imports, or correct the module",
            file,
        ) from error
    return module


def load(name: str, file: str, path: str, owner: object) -> ModuleType:
    with _lock:
        _owners.setdefault(path, owner)
        if path not in modules:
            modules[path] = _initialise(name, file, path)
        return modules[path]
