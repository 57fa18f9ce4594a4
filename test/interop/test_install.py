"""However it was installed, outside the checkout, laketune runs demo and fix."""

import hashlib
import json
import subprocess
import tarfile
import zipfile

import pytest
from deltalake import DeltaTable

from harness import install, laketune
from harness.environment import CHECKOUT


@pytest.fixture
def folder(tiny_files, tmp_path):
    return tiny_files(tmp_path / "work" / "sales").parent


def assert_works(program, folder):
    def run(*arguments):
        return subprocess.check_output([program, *arguments], cwd=folder, env=install.BARE, text=True)

    assert run("--version").split()[-1] == laketune.run("--version").stdout.split()[-1]
    assert {step["status"] for step in json.loads(run("demo", "--format", "json"))["fix"]["steps"]} == {"done"}
    run("fix", "sales", "--yes")
    fixed = DeltaTable(folder / "sales")
    assert len(fixed.file_uris()) == 1
    assert sorted(fixed.to_pyarrow_table()["id"].to_pylist()) == list(range(60))


def test_archive(dist, folder, tmp_path):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path / "opt", filter="data")
    (unpacked,) = (tmp_path / "opt").iterdir()
    assert (unpacked / "LICENSE").read_bytes() == (CHECKOUT / "LICENSE").read_bytes()
    notices = (unpacked / "THIRD_PARTY_NOTICES.txt").read_text()
    linked = subprocess.check_output(["go", "version", "-m", unpacked / "laketune"], text=True).splitlines()
    modules = [" ".join(line.split()[1:3]) for line in linked if line.startswith("\tdep")]
    assert modules and [module for module in modules if module not in notices] == []
    assert "\nGo\n" in notices
    scripts = {"bash": "laketune.bash", "zsh": "_laketune", "fish": "laketune.fish", "powershell": "laketune.ps1"}
    for shell, name in scripts.items():
        assert (unpacked / "completions" / name).read_text() == laketune.run("completion", shell).stdout
    assert_works(unpacked / "laketune", folder)


def test_checksums(dist):
    listed = {name: digest for digest, name in map(str.split, (dist / "SHA256SUMS").read_text().splitlines())}
    assert len(listed) == 2
    assert listed == {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in dist.glob("laketune-*")}


def test_wheel(wheel, installed, folder):
    assert_works(installed / "bin" / "laketune", folder)
    assert wheel.name.split("-")[1] == laketune.run("--version").stdout.split()[-1]
    assert "laketune/py.typed" in zipfile.ZipFile(wheel).namelist()
    assert subprocess.run([installed / "bin" / "laketune", "check"], capture_output=True).returncode == 2


@pytest.mark.parametrize("source", [CHECKOUT, f"git+{CHECKOUT.as_uri()}"], ids=["clone", "git-url"])
def test_source(source, folder, tmp_path, pytestconfig):
    if source == CHECKOUT and not pytestconfig.option.full:
        pytest.skip("the wheel is built in this way; make interop-full installs it so too")
    assert_works(install.into_new_environment(tmp_path / "venv", source) / "bin" / "laketune", folder)
