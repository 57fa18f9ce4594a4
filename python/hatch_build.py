"""Puts the binary in the wheel. GOOS and GOARCH choose its system, as for any Go build."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so it runs on any Linux. Go sets the oldest macOS.
PLATFORM_TAGS = {
    "linux-amd64": "manylinux_2_17_x86_64",
    "linux-arm64": "manylinux_2_17_aarch64",
    "darwin-amd64": "macosx_12_0_x86_64",
    "darwin-arm64": "macosx_12_0_arm64",
    "windows-amd64": "win_amd64",
    "windows-arm64": "win_arm64",
}
PROGRAM = "./cmd/laketune"
LEGAL_NAMES = ("LICENSE", "LICENCE", "UNLICENSE", "NOTICE", "COPYING", "PATENTS")


class BinaryHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise SystemExit("Building laketune needs Go on the PATH. A built wheel installs without it.")
        target = "-".join(self.go("env", "GOOS", "GOARCH").split())
        if target not in PLATFORM_TAGS:
            raise SystemExit(f"There is no wheel for {target}, only for {', '.join(PLATFORM_TAGS)}.")
        self.scratch = TemporaryDirectory()
        # An editable install runs the package from the checkout, and looks for the binary there.
        folder = Path(self.root, "python", "laketune", "bin") if version == "editable" else Path(self.scratch.name)
        binary = folder / ("laketune.exe" if target.startswith("windows") else "laketune")
        self.go("build", "-ldflags=-s -w", "-o", str(binary), PROGRAM)
        notices = Path(self.scratch.name, "THIRD_PARTY_NOTICES.txt")
        notices.write_text(self.notices(), encoding="utf-8")
        if version != "editable":
            build_data["force_include"][str(binary)] = f"laketune/bin/{binary.name}"
        build_data["extra_metadata"][str(notices)] = notices.name
        build_data.update(pure_python=False, tag=f"py3-none-{PLATFORM_TAGS[target]}")

    def finalize(self, *_: object) -> None:
        self.scratch.cleanup()

    def go(self, *arguments: str) -> str:
        environment = {**os.environ, "CGO_ENABLED": "0"}
        return subprocess.check_output(["go", *arguments], cwd=self.root, env=environment, encoding="utf-8")

    def notices(self) -> str:
        """The licence files of Go and of each linked package, from its own folder up to its module's."""
        root = Path(self.go("env", "GOROOT").strip()).resolve()
        own = [file for folder in (root, root.parent) if (file := folder / "LICENSE").exists()]  # Homebrew moves it.
        files = {own[0]: "Go"} if own else {}
        listing = self.go("list", "-deps", "-json=Dir,Module", PROGRAM)
        for package in json.loads("[" + listing.replace("}\n{", "},{") + "]"):
            if (module := package.get("Module")) and not module.get("Main"):
                folders = [Path(package["Dir"]), *Path(package["Dir"]).parents]
                found = [
                    file
                    for folder in folders[: folders.index(Path(module["Dir"])) + 1]
                    for file in sorted(folder.iterdir())
                    if file.name.upper().startswith(LEGAL_NAMES) and file.is_file() and file.suffix != ".go"
                ]
                for file in found:
                    files[file] = f"{module['Path']} {module['Version']}: {file.relative_to(module['Dir']).as_posix()}"
        sections = (
            f"{'=' * 80}\n{title}\n{'=' * 80}\n\n{file.read_text('utf-8', 'replace')}"
            for file, title in sorted(files.items(), key=lambda item: item[1])
        )
        return "\n".join(["laketune's binary holds the following software.\n", *sections])
