"""Finds the folders in which installed wheels keep their shared libraries."""

from __future__ import annotations

import os
import sys

_LIBRARIES = ("bin", os.path.join("bin", "x86_64")) if sys.platform == "win32" else ("lib",)


def _subfolders(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def library_folders(with_torch: bool) -> list[str]:
    """In the order of sys.path. The working folder is not searched unless it is named there."""
    roots = [entry for entry in sys.path if isinstance(entry, str) and os.path.isabs(entry)]
    folders = [os.path.join(root, "torch", "lib") for root in roots if with_torch]
    # Up to CUDA 12, each wheel has a folder such as nvidia/cublas. Later ones share nvidia/cu13.
    for root in roots:
        folders += [
            os.path.join(wheel, name)
            for wheel in _subfolders(os.path.join(root, "nvidia"))
            for name in _LIBRARIES
        ]
    return [folder for folder in folders if os.path.isdir(folder)]
