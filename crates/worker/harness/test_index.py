"""Reading a package index, here a folder."""

import io
import os
import tarfile

import casebook_index
import pytest

PAGE = """
<a href="my_lib-1.10-py3-none-any.whl" data-upload-time="2024-02-01T00:00:00Z"></a>
<a href="my_lib-1.9.tar.gz"></a>
<a href="my_lib-2.0rc1-py3-none-any.whl"></a>
<a href="my_lib-2.0-py3-none-any.whl" data-yanked></a>
<a href="my_lib-3.0-py3-none-any.whl" data-requires-python="&gt;=4"></a>
<a href="other-9.0.tar.gz"></a>
<a href="notes.txt"></a>
"""


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [it for it in os.environ if it.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def index(tmp_path, monkeypatch):
    folder = tmp_path / "index" / "my-lib"
    folder.mkdir(parents=True)
    (folder / "index.html").write_text(PAGE)
    with tarfile.open(folder / "my_lib-1.9.tar.gz", "w:gz") as archive:
        for path in ["my_lib/__init__.py", "tests/test_a.py", "README.md", "tests/../../outside.py"]:
            archive.addfile(tarfile.TarInfo(f"my_lib-1.9/{path}"), io.BytesIO())
    monkeypatch.setenv("PIP_INDEX_URL", folder.parent.as_uri())


def test_pips_settings_choose_the_indexes(monkeypatch):
    assert casebook_index.indexes() == ["https://pypi.org/simple"]
    monkeypatch.setenv("PIP_INDEX_URL", "main")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "second third")
    assert casebook_index.indexes() == ["main", "second", "third"]
    monkeypatch.setenv("PIP_NO_INDEX", "True")
    assert casebook_index.indexes() == []


def test_releases_come_in_order_and_say_what_they_are_fit_for(index):
    releases = casebook_index.releases("My.Lib")
    assert [(it["version"], it["is_prebuilt"], it["is_usable"], it["is_final"]) for it in releases] == [
        ("1.9", False, True, True),
        ("1.10", True, True, True),
        ("2.0rc1", True, True, False),
        ("2.0", True, True, False),
        ("3.0", False, False, True),
    ]
    assert [it["at"] for it in releases[:2]] == [None, "2024-02-01T00:00:00Z"]


def test_an_archives_modules_are_listed(index):
    listing = casebook_index.files("my-lib", "1.9.0")
    assert not listing["is_wheel"] and "my_lib-1.9/my_lib/__init__.py" in listing["paths"]


def test_only_docs_and_tests_are_unpacked_and_only_into_the_folder(index, tmp_path):
    assert casebook_index.unpack(casebook_index.EXTRAS, "my-lib", "1.9", str(tmp_path / "tree")) == 2
    unpacked = [it for it in tmp_path.rglob("*") if it.suffix in (".py", ".md")]
    assert sorted(str(it.relative_to(tmp_path)) for it in unpacked) == ["tree/README.md", "tree/tests/test_a.py"]
