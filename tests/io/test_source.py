"""Where the bytes come from, and how they are packed."""

import bz2
import gzip
import io
import lzma
import pickle
import zipfile

import pyarrow as pa
import pytest

import geinfer as gi
from tests.io.helpers import cells

CSV = b"a\tb\n" + b"".join(b"%d\tx\n" % i for i in range(500))


def zipped(data, names=("table.tsv", "__MACOSX/._table.tsv")):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name in names:
            writer.writestr(name, data)
    return archive.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd, zipped])
def test_compression_is_found_by_content_and_must_be_whole(read_text, pack):
    assert read_text(pack(CSV))["a"].tolist() == list(range(500))
    with pytest.raises(gi.InputError, match="truncated"):
        read_text(pack(CSV)[:-30])


def test_a_truncated_gzip_file_gives_the_line_it_reached(read_text):
    with pytest.raises(gi.InputError, match=r"line 4\d\d: the gzip data is truncated"):
        read_text(gzip.compress(CSV)[:-30])


def test_an_archive_of_several_files_is_refused(read_text):
    with pytest.raises(gi.InputError, match=r"'train\.csv', 'test\.csv'"):
        read_text(zipped(CSV, ["train.csv", "test.csv"]))


@pytest.mark.parametrize("content", [b"a\n1\n", b'{"a": 1}\n', gzip.compress(b"a\n1\n", mtime=0)])
def test_standard_input_can_be_read_twice(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert cells(gi.read("-")) == cells(gi.read("-")) == {"a": [1]}


def test_an_open_file_is_read():
    assert cells(gi.read(io.StringIO("é\n1\n"))) == {"é": [1]}


def test_a_mistyped_name_gets_the_nearest(saved, tmp_path):
    saved(CSV, "labels.csv")
    with pytest.raises(gi.InputError, match=r"no such file\. Did you mean 'labels\.csv'"):
        gi.read(tmp_path / "lables.csv")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (pickle.dumps([1]), "a pickle"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as xlsx"),
        (b"<!DOCTYPE html>\n<html>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (bytes(range(32)) * 10, "neither text nor a known format"),
    ],
)
def test_what_is_not_a_table_is_named(read_text, content, expected):
    with pytest.raises(gi.InputError, match=expected):
        read_text(content)


def test_a_wildcard_is_not_reported_as_a_mere_missing_file(tmp_path):
    with pytest.raises(gi.InputError, match="Wildcards"):
        gi.read(tmp_path / "*.csv")
