"""Maturin's build backend, with the `exeat` command added to the wheel.

Maturin ships a module or a binary, and for both it suggests an entry point, which would start
an interpreter before each command. A wheel's data folder can hold the binary itself.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin

Settings = Mapping[str, Any] | None


def build_wheel(
    wheel_directory: str,
    config_settings: Settings = None,
    metadata_directory: str | None = None,
) -> str:
    with _scripts() as scripts:
        shutil.copy(_build_command(config_settings), scripts)
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str,
    config_settings: Settings = None,
    metadata_directory: str | None = None,
) -> str:
    with _scripts() as scripts:
        shutil.copy(_build_command(config_settings), scripts)
        return maturin.build_editable(
            wheel_directory, config_settings, metadata_directory
        )


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    with _scripts():
        return maturin.prepare_metadata_for_build_wheel(
            metadata_directory, config_settings
        )


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    with _scripts():
        return maturin.build_sdist(sdist_directory, config_settings)


@contextmanager
def _scripts() -> Iterator[Path]:
    if not shutil.which("cargo"):
        sys.exit(
            "Building exeat needs Rust, and cargo is not on PATH. See https://rustup.rs"
        )
    data = Path(maturin.get_config()["data"])
    (data / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        yield data / "scripts"
    finally:
        shutil.rmtree(data)


def _build_command(settings: Settings) -> str:
    """Builds the binary as maturin will the module, and gives its path."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    parser.add_argument("--target-dir")
    shared, others = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    if "--zig" in others:
        sys.exit(
            "--zig would not apply to the exeat command. Build in a manylinux image."
        )

    # With both packages named, the dependencies get the module's features and are built once.
    cargo = [
        "cargo",
        "build",
        "--locked",
        "-p",
        "exeat",
        "-p",
        "exeat-python",
        "--bin",
        "exeat",
    ]
    cargo += [
        f"--{name.replace('_', '-')}={value}"
        for name, value in vars(shared).items()
        if value
    ]
    built = subprocess.run(
        [*cargo, "--message-format=json-render-diagnostics"],
        stdout=subprocess.PIPE,
        check=True,
    )
    messages = map(json.loads, built.stdout.splitlines())
    return next(
        str(message["executable"]) for message in messages if message.get("executable")
    )
