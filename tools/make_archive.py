"""Builds the archive for the Extensions Manager's "Install from file". It needs no Slicer and no package."""

from __future__ import annotations

import argparse
import re
import runpy
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

ROOT = Path(__file__).resolve().parents[1]
NAME = "LungWorkup"
SHARED = ("lungworkup", "LungWorkupLib")
SETTINGS = dict(re.findall(r'^set\((\w+) "([^"$]*)"', (ROOT / "CMakeLists.txt").read_text("utf-8"), re.MULTILINE))
VERSION = runpy.run_path(str(ROOT / "lungworkup" / "schema" / "version.py"))["__version__"]


def shipped_files() -> dict[str, Path]:
    """List the files to ship, by their paths under Slicer's folder of scripted modules, which all modules share."""
    modules = [file.parent for file in ROOT.glob("*/CMakeLists.txt")]
    files: dict[str, Path] = {}
    for folder in [*modules, *(ROOT / name for name in SHARED)]:
        for file in folder.rglob("*"):
            if file.suffix[1:] in SETTINGS["SHIPPED_SUFFIXES"].split() and file.name != "CMakeLists.txt":
                name = file.relative_to(folder if folder in modules else ROOT).as_posix()
                if files.setdefault(name, file) != file:
                    raise SystemExit(f"{file} and {files[name]} would both be installed as {name}.")
    return dict(sorted(files.items()))


def description() -> str:
    fields = {key.removeprefix("EXTENSION_").lower(): text for key, text in SETTINGS.items() if "EXTENSION_" in key}
    fields |= {"scm": "local", "scmurl": "NA", "scmrevision": VERSION, "enabled": "1"}
    return "".join(f"{key} {text}\n" for key, text in fields.items())


def make_archive(out: Path, slicer: str = "5.12", macos_revision: int | None = None) -> Path:
    stem = f"{NAME}-{VERSION}-Slicer-{slicer}" + (f"-macos-{macos_revision}" if macos_revision else "")
    top = f"{stem}/Slicer.app/Contents/Extensions-{macos_revision}/{NAME}" if macos_revision else stem
    members = {f"lib/Slicer-{slicer}/qt-scripted-modules/{name}": f.read_bytes() for name, f in shipped_files().items()}
    members[f"share/Slicer-{slicer}/{NAME}.s4ext"] = description().encode()
    members[f"share/Slicer-{slicer}/LICENSE"] = (ROOT / "LICENSE").read_bytes()
    out.mkdir(parents=True, exist_ok=True)
    with ZipFile(path := out / f"{stem}.zip", "w") as archive:
        for name, content in members.items():
            # Without the files' own dates, the same sources give the same archive.
            member = ZipInfo(f"{top}/{name}")
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, ZIP_DEFLATED)
    return path


def _minor_version(text: str) -> str:
    if not (found := re.fullmatch(r"(\d+\.\d+)(\.\d+.*)?", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a version such as 5.12")
    return found[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slicer", type=_minor_version, default="5.12", help="Slicer's version (default: 5.12)")
    parser.add_argument("--macos-revision", type=int, metavar="N", help="for macOS: the revision under About 3D Slicer")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder to write in (default: dist)")
    print(make_archive(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
