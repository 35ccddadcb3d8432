"""A host in Python for the backend in kernels/. Usage: host.py DIRECTORY

It reads its registry from registry.records, which `sidecar export registry.records` writes. Ship
that file next to this one, inside your Python package.
"""

import ctypes
import os
import sys
from pathlib import Path


class Error(ctypes.Structure):
    _fields_ = [("status", ctypes.c_int), ("file", ctypes.c_char * 256),
                ("message", ctypes.c_char * 1024), ("reserved", ctypes.c_uint32 * 63)]


class Refused(Exception):
    pass


POINTER = ctypes.c_void_p
library = ctypes.CDLL("libsidecar.so.0")
library.sidecar_registry_from_bytes.argtypes = [POINTER, ctypes.c_size_t, POINTER, POINTER]
library.sidecar_open.argtypes = [POINTER, ctypes.c_char_p, POINTER, POINTER, POINTER]
library.sidecar_symbol.argtypes = [POINTER, ctypes.c_char_p]
library.sidecar_symbol.restype = POINTER
library.sidecar_status_name.restype = ctypes.c_char_p
library.sidecar_close.argtypes = [POINTER]
library.sidecar_close.restype = None

# These bytes must outlive the backend.
RECORDS = Path(__file__).with_name("registry.records").read_bytes()


def open_backend(directory: Path) -> ctypes.c_void_p:
    registry, backend, error = POINTER(), POINTER(), Error()
    # A relative directory would be taken relative to the Python executable.
    path = os.fsencode(directory.absolute())
    if (library.sidecar_registry_from_bytes(RECORDS, len(RECORDS), ctypes.byref(registry),
                                            ctypes.byref(error))
            or library.sidecar_open(registry, path, None, ctypes.byref(backend),
                                    ctypes.byref(error))):
        raise Refused(f"{library.sidecar_status_name(error.status).decode()}: "
                      f"{error.message.decode()}")
    return backend


def main() -> None:
    try:
        backend = open_backend(Path(sys.argv[1]))
    except Refused as why:
        print("no backend:", why)
        return
    describe = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_int)(
        library.sidecar_symbol(backend, b"rowops_error_string"))
    print("the backend says:", describe(0).decode())
    library.sidecar_close(backend)


if __name__ == "__main__":
    main()
