"""Builds the program and the libraries with make, and adds them to the wheel.

For a wheel that is built by other means, SIDECAR_NATIVE names a folder that has them already, and
SIDECAR_WHEEL_PLATFORM gives the wheel's platform tag.
"""

import os
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeFiles(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError(
                "there is no editable install; run `make python`, and put "
                "build/python on PYTHONPATH"
            )
        native = os.environ.get("SIDECAR_NATIVE")
        if not native:
            if os.name == "nt":
                raise ValueError(
                    "this cannot be built on Windows; install the win_amd64 wheel, which "
                    "`make windows-wheel` builds on Debian"
                )
            subprocess.run(
                ["make", "-s", f"-j{os.cpu_count() or 1}", "BUILD=build", "python"],
                cwd=self.root,
                check=True,
            )
            native = os.path.join(self.root, "build/python/gpu_sidecar/native")
        platform = os.environ.get("SIDECAR_WHEEL_PLATFORM") or sysconfig.get_platform()
        build_data["force_include"][native] = "gpu_sidecar/native"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + platform.replace("-", "_").replace(".", "_")
