"""What a loaded package offers, both in the host and to a test in the probe."""

from __future__ import annotations

import ctypes
import os

from ._error import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Protocol

    class Source(Protocol):
        """The package stays loaded for as long as this object lives."""

        def library_path(self, file: str) -> str | None: ...

        def symbol(self, name: str) -> int | None: ...

        def file(self, name: str) -> tuple[int, int, object]:
            """The address, the size, and an object that keeps the bytes there."""


def function_at(address: int, owner: object, result: Any, arguments: tuple[Any, ...]) -> Any:
    function = ctypes.CFUNCTYPE(result, *arguments)(address)
    setattr(function, "_owner", owner)
    return function


class Package:
    """Whatever these methods return keeps the package loaded, so it cannot dangle."""

    def _source(self) -> Source:
        raise NotImplementedError

    def library(self, file: str) -> ctypes.CDLL:
        """One of the package's libraries, by its pinned name."""
        source = self._source()
        path = source.library_path(file)
        if path is None:
            raise Error(
                "usage",
                "the registry pins no such library",
                "give a name as the pins have it",
                file,
            )
        library = ctypes.CDLL(path)
        setattr(library, "_owner", source)
        return library

    def function(self, name: str, result: Any, *arguments: Any) -> Any:
        """A symbol that the registry names, as a function with these ctypes types."""
        source = self._source()
        address = source.symbol(name)
        if not address:
            raise Error(
                "symbol-missing",
                f"the package has no symbol {name}",
                f'export it, and add SIDECAR_SYMBOL("{name}") to the registry',
            )
        return function_at(address, source, result, arguments)

    def file(self, name: str) -> memoryview:
        """The verified, read-only bytes of a pinned file. To pass them to C, use the view's obj."""
        address, size, owner = self._source().file(name)
        # The array includes the NUL that follows the bytes.
        array = (ctypes.c_char * (size + 1)).from_address(address)
        setattr(array, "_owner", owner)
        return memoryview(array).cast("B")[:size].toreadonly()

    def import_module(self, name: str) -> ModuleType:
        """Imports one of the package's extension modules. The package then stays loaded."""
        from importlib.machinery import EXTENSION_SUFFIXES

        from ._extension import load

        source = self._source()
        for stem in name.replace(".", "/"), name.rpartition(".")[2]:
            for suffix in EXTENSION_SUFFIXES:
                path = source.library_path(stem + suffix)
                if path is not None:
                    return load(name, stem + suffix, path, source)
        raise self._no_module(name, os.path.basename(stem) + EXTENSION_SUFFIXES[0])

    def _no_module(self, name: str, file: str) -> Error:
        return Error(
            "usage",
            f"the package has no extension module {name}",
            f"put {file} in the stage, and run `sidecar pin`",
        )
