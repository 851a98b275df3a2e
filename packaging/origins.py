"""Finds the package that a file on the build machine came from, and that package's licence."""

import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    licence: str
    source: str
    notice: str


# A component, and those of the files in question that belong to it.
Claims = Iterator[tuple[Component, set[Path]]]


def first(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else ""


def from_conda(files: set[Path], environments: Path) -> Claims:
    for record in environments.glob("*/conda-meta/*.json"):
        package = json.loads(record.read_text())
        installed = {record.parent.parent / name for name in package["files"]}
        if owned := files & installed:
            info = Path(package["extracted_package_dir"], "info")
            # PCRE2's and libjpeg-turbo's declared licence files only refer to others.
            others = [path for path in installed if re.search(r"/doc/.*/(LICENCE|README\.ijg)", str(path))]
            licences = [path for path in (*info.glob("licenses/**/*"), *others) if path.is_file()]
            texts = [path.read_text(errors="replace") for path in licences]
            recipes = [*info.glob("recipe/rendered_recipe.yaml"), *info.glob("recipe/meta.yaml")]
            upstream = first(r"^[ -]*url:[\s-]*(\S+)", "".join(path.read_text() for path in recipes))
            source = upstream and f"{upstream}, with the recipe in conda-forge's package {record.stem}"
            notice = "\n".join(sorted(texts))
            yield Component(package["name"], package["version"], package["license"], source, notice), owned


def debian_component(name: str, version: str, copyright_file: Path) -> Component:
    notice = copyright_file.read_text()
    licence = first(r"^Files: \*\n(?:.+\n)*?License: (.+)", notice)
    # Debian only refers to the common licences, which the wheel must hold in full.
    if (full_text := Path("/usr/share/common-licenses", licence)).is_file():
        notice += "\n" + full_text.read_text()
    upstream = first(r"^Source: (.+)", notice)
    source = upstream and f"{upstream}, as in Debian's source package (apt-get source {name}={version})"
    return Component(name, version, licence, source, notice)


def from_debian(files: set[Path]) -> Claims:
    search = subprocess.run(["dpkg-query", "--search", *files], capture_output=True, text=True)
    if search.returncode != 0:
        raise SystemExit(f"The wheel cannot hold code without a licence notice:\n{search.stderr}")
    owners: dict[str, set[Path]] = {}
    for line in search.stdout.splitlines():
        package, path = line.split(": ")
        owners.setdefault(package, set()).add(Path(path))
    for package, owned in owners.items():
        query = [
            "dpkg-query",
            "--show",
            "--showformat=${Package} ${source:Package} ${source:Version}",
            package,
        ]
        binary, name, version = subprocess.check_output(query, text=True).split()
        yield debian_component(name, version, Path("/usr/share/doc", binary, "copyright")), owned


def from_slim_vips(files: set[Path], folder: Path) -> Claims:
    debian = folder / "source/debian"
    version = first(r"\((.+?)\)", (debian / "changelog").read_text())
    owned = {path for path in files if path.is_relative_to(folder)}
    yield debian_component("vips", version, debian / "copyright"), owned


def from_pypi(files: set[Path], name: str, notice_file: str, licence: str) -> Claims:
    package = distribution(name)
    owned = files & {Path(str(path.locate())).resolve() for path in package.files or []}
    yield Component(name, package.version, licence, "", package.read_text(notice_file) or ""), owned


def from_headers(files: set[Path], name: str, folder: str, licence: str) -> Claims:
    """A library that ships inside another package, with its notice only at the top of its headers."""
    if owned := {path for path in files if folder in path.parts}:
        openings = {first(r"(?s)\A\s*(/\*.*?\*/|(?://[^\n]*\n)+)", path.read_text()) for path in owned}
        notice = "\n\n".join(sorted(text for text in openings if "Copyright" in text))
        yield Component(name, "", licence, "", notice), owned
