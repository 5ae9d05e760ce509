"""Talk to the package index that pip is set up to use. Nothing of a package is executed, except by `install`.

casebook_index.py releases NAME       each release, the oldest first, as JSON
casebook_index.py files NAME VERSION  the paths in that release's wheel or source archive, as JSON
casebook_index.py extras NAME VERSION FOLDER
                                      unpacks the docs and tests of that release's source archive, and counts them
casebook_index.py source NAME VERSION FOLDER
                                      likewise, all of it
casebook_index.py install ARGUMENTS   `uv pip install`, which does not read pip's settings by itself
"""

import base64
import contextlib
import functools
import json
import math
import os
import platform
import re
import shutil
import sys
import tarfile
import tempfile
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import IO, Any

from packaging import specifiers, tags, utils, version

Json = dict[str, Any]
PYPI = "https://pypi.org/simple"
SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"
# The package's own code is left out, so that no test imports it in the place of the patched one.
EXTRAS = re.compile(r"(tests?|testing)/.*|docs?/.*\.(md|rst|txt)|[^/]*\.(md|rst)|conftest\.py")
LARGEST_EXTRA, MOST_EXTRAS = 1 << 20, 200 << 20


def setting(name: str) -> list[str]:
    """The worker gives the settings of pip's files as variables too."""
    return os.environ.get(f"PIP_{name.upper().replace('-', '_')}", "").split()


def indexes() -> list[str]:
    if {"1", "true", "yes", "on"} & {it.lower() for it in setting("no-index")}:
        return []
    main = os.environ.get("UV_DEFAULT_INDEX", "").split() or setting("index-url") or [PYPI]
    return main + setting("extra-index-url")


def links() -> list[str]:
    """pip passes over a folder that is not there."""
    places = [it.removeprefix("file://") for it in setting("find-links")]
    return [it for it in places if "://" in it or os.path.exists(it)]


def without_password(url: str) -> str:
    parts = urllib.parse.urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()


def origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urllib.parse.urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)


class Passwords(urllib.request.BaseHandler):
    """Gives an index its password on each request to it, whatever link or redirect led there. No other server gets it."""

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        places = [it for it in indexes() + links() if origin(it) == origin(request.full_url)]
        # One server may hold several indexes, each with a password of its own.
        places.sort(key=lambda it: request.full_url.startswith(without_password(it)), reverse=True)
        secrets = (urllib.parse.urlsplit(it).netloc.rpartition("@")[0] for it in places)
        if secret := next(filter(None, secrets), None):
            token = base64.b64encode(urllib.parse.unquote(secret if ":" in secret else f"{secret}:").encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        return request

    https_request = http_request


def patience() -> list[str]:
    """The seconds that pip is told to wait for a silent server, if it is."""
    return setting("timeout") or setting("default-timeout")


def fetch(url: str) -> Any:
    request = urllib.request.Request(without_password(url))
    request.add_header("Accept", f"{SIMPLE_JSON}, text/html;q=0.5, */*;q=0.1")
    return urllib.request.build_opener(Passwords).open(request, timeout=float((patience() or ["60"])[0]))


class Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.files: list[Json] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        it = dict(attrs)
        if tag == "a" and it.get("href"):
            about = {"requires-python": it.get("data-requires-python"), "upload-time": it.get("data-upload-time")}
            self.files.append({"url": it["href"], "yanked": "data-yanked" in it, **about})


def listing(place: str, is_main: bool) -> list[Json]:
    folder = Path(place.removeprefix("file://"))
    if "://" not in place.removeprefix("file://"):
        if not (folder / "index.html").is_file():
            return [{"url": it.resolve().as_uri()} for it in folder.glob("*")]
        place = (folder / "index.html").resolve().as_uri()
    try:
        with fetch(place) as page:
            text, is_json = page.read().decode(), "json" in page.headers.get("Content-Type", "")
    except OSError as error:
        # Some extra indexes, such as those in a storage bucket, answer 403 for a package that they lack.
        lacks_it = (404, 410) if is_main else (403, 404, 410)
        if isinstance(error, urllib.error.HTTPError) and error.code in lacks_it:
            return []
        raise OSError(f"{without_password(place)}: {error}") from error
    anchors = Anchors()
    anchors.feed("" if is_json else text)
    files = json.loads(text)["files"] if is_json else anchors.files
    return [it | {"url": urllib.parse.urljoin(place, it["url"])} for it in files]


def published(name: str) -> Iterator[Json]:
    name, supported = utils.canonicalize_name(name), set(tags.sys_tags())
    for position, place in enumerate([f"{index.rstrip('/')}/{name}/" for index in indexes()] + links()):
        for file in listing(place, is_main=position == 0):
            filename = urllib.parse.unquote(urllib.parse.urlsplit(file["url"]).path.rsplit("/")[-1])
            with contextlib.suppress(ValueError):
                if is_wheel := filename.endswith(".whl"):
                    project, number, _, needed = utils.parse_wheel_filename(filename)
                else:
                    (project, number), needed = utils.parse_sdist_filename(filename), frozenset(supported)
                pythons = specifiers.SpecifierSet(file.get("requires-python") or "")
                is_usable = bool(needed & supported) and pythons.contains(platform.python_version())
                if project == name:
                    yield file | {"version": number, "is_wheel": is_wheel, "is_usable": is_usable}


def releases(name: str) -> list[Json]:
    by_version: dict[version.Version, list[Json]] = {}
    for file in published(name):
        by_version.setdefault(file["version"], []).append(file)
    return [
        {
            "version": str(number),
            "at": min((it["upload-time"] for it in files if it.get("upload-time")), default=None),
            "is_prebuilt": any(it["is_wheel"] and it["is_usable"] for it in files),
            "is_usable": any(it["is_usable"] for it in files),
            "is_final": not number.is_prerelease and not all(it.get("yanked") for it in files),
        }
        for number, files in sorted(by_version.items())
    ]


def paths_in(archive: IO[bytes], url: str) -> list[str]:
    if ".tar.gz" in url:
        with tarfile.open(fileobj=archive) as tar:
            return tar.getnames()
    return zipfile.ZipFile(archive).namelist()


def files(name: str, number: str) -> Json:
    candidates = (it for it in published(name) if it["version"] == version.Version(number))
    file = max(candidates, key=lambda it: (it["is_usable"], it["is_wheel"]))
    with fetch(file["url"]) as download, tempfile.TemporaryFile() as archive:
        shutil.copyfileobj(download, archive)
        archive.seek(0)
        paths = [it for it in paths_in(archive, file["url"]) if it.endswith((".py", ".so", ".pyx"))]
    return {"is_wheel": file["is_wheel"], "paths": paths}


def unpack(wanted: re.Pattern[str], name: str, number: str, folder: str) -> int:
    sources = [it for it in published(name) if it["version"] == version.Version(number) and ".tar.gz" in it["url"]]
    count, room = 0, MOST_EXTRAS
    for source in sources[:1]:
        with fetch(source["url"]) as download, tarfile.open(fileobj=download, mode="r|gz") as tar:
            for member in tar:
                path = member.name.partition("/")[2]
                is_wanted = member.isfile() and wanted.fullmatch(path) and ".." not in path.split("/")
                if is_wanted and member.size <= min(LARGEST_EXTRA, room) and (content := tar.extractfile(member)):
                    Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                    Path(folder, path).write_bytes(content.read())
                    count, room = count + 1, room - max(member.size, 4096)
    return count


def install(arguments: list[str]) -> None:
    """Addresses go through the environment, since they may hold a password."""
    main, *extra = indexes() or [""]
    variables = {
        "UV_DEFAULT_INDEX": main,
        "UV_EXTRA_INDEX_URL": " ".join(extra),
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_FIND_LINKS": ",".join(links()),
        "UV_HTTP_TIMEOUT": os.environ.get("UV_HTTP_TIMEOUT")
        or "".join(str(math.ceil(float(it))) for it in patience()[:1]),
        "UV_INSECURE_HOST": " ".join(setting("trusted-host")),
    }
    os.environ.update({name: value for name, value in variables.items() if value})
    options = ["--no-cache", "--no-config", "--no-progress", "--no-python-downloads", "--python", sys.executable]
    os.execvp("uv", ["uv", "pip", "install", *options, *([] if main else ["--no-index"]), *arguments])


if __name__ == "__main__":
    command, *given = sys.argv[1:]
    for certificates in setting("cert"):
        os.environ.setdefault("SSL_CERT_FILE", certificates)
    if command == "install":
        install(given)
    try:
        questions: dict[str, Callable[..., object]] = {
            "releases": releases,
            "files": files,
            "extras": functools.partial(unpack, EXTRAS),
            "source": functools.partial(unpack, re.compile(r"[^/].*")),
        }
        json.dump(questions[command](*given), sys.stdout)
    except (OSError, tarfile.TarError, zipfile.BadZipFile) as error:
        sys.exit(f"the package index cannot be read: {error}")
