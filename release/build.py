"""Builds an archive and a wheel for each system, and their checksums. Needs Go and pip, on any system."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).resolve().parent.parent
TARGETS = [f"{system}-{processor}" for system in ("linux", "darwin", "windows") for processor in ("amd64", "arm64")]
COMPLETIONS = {"bash": "laketune.bash", "zsh": "_laketune", "fish": "laketune.fish", "powershell": "laketune.ps1"}


def build_wheel(target: str, scratch: Path) -> Path:
    system, processor = target.split("-")
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--disable-pip-version-check", "--no-deps"]
    environment = {**os.environ, "GOOS": system, "GOARCH": processor}
    subprocess.run([*command, "--wheel-dir", str(scratch), str(CHECKOUT)], env=environment, check=True)
    return next(scratch.glob("*.whl"))


def completions() -> dict[str, bytes]:
    """They are the same for every system, so this machine's build prints them."""
    environment = {**os.environ, "CGO_ENABLED": "0", "GOOS": "", "GOARCH": ""}
    command = ["go", "run", "./cmd/laketune", "completion"]
    return {
        name: subprocess.check_output([*command, shell], cwd=CHECKOUT, env=environment)
        for shell, name in COMPLETIONS.items()
    }


def pack(target: str, wheel: Path, scripts: dict[str, bytes], dist: Path) -> Path:
    """The archive holds the wheel's own binary and notices."""
    folder = wheel.with_name(f"laketune-{wheel.name.split('-')[1]}-{target}")
    (folder / "completions").mkdir(parents=True)
    with zipfile.ZipFile(wheel) as contents:
        for name in contents.namelist():
            if name.startswith("laketune/bin/") or name.endswith(("/LICENSE", "/THIRD_PARTY_NOTICES.txt")):
                (folder / Path(name).name).write_bytes(contents.read(name))
    for name, script in scripts.items():
        (folder / "completions" / name).write_bytes(script)
    for document in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md"):
        shutil.copy(CHECKOUT / document, folder)
    shutil.copytree(CHECKOUT / "docs", folder / "docs")
    if target.startswith("windows"):
        return Path(shutil.make_archive(str(dist / folder.name), "zip", folder.parent, folder.name))
    with tarfile.open(archive := dist / f"{folder.name}.tar.gz", "w:gz", compresslevel=6) as tar:
        tar.add(folder, folder.name, filter=as_installed)
    return archive


def as_installed(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """The builder's user stays out of the archive, and Windows has no modes to copy."""
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mode = 0o755 if member.isdir() or member.name.endswith("/laketune") else 0o644
    return member


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"{', '.join(TARGETS)} (default: all)")
    parser.add_argument("--out", type=Path, default=CHECKOUT / "dist", help="the folder to fill (default: dist)")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"{', '.join(sorted(unknown))} is none of {', '.join(TARGETS)}")
    if not shutil.which("go"):
        parser.error("Go is not on the PATH")
    dist = options.out.resolve()
    dist.mkdir(parents=True, exist_ok=True)
    scripts = completions()
    for target in options.targets or TARGETS:
        with TemporaryDirectory() as scratch:
            wheel = build_wheel(target, Path(scratch))
            print(pack(target, wheel, scripts, dist), shutil.copy(wheel, dist), sep="\n", flush=True)
    built = sorted(file for file in dist.glob("laketune-*") if file.is_file())
    sums = (f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in built)
    (dist / "SHA256SUMS").write_bytes("".join(sums).encode())


if __name__ == "__main__":
    main()
