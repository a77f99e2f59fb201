"""A file's content: its bytes out of any compression, its format, and its text as UTF-8."""

import codecs
import functools
import io
import mmap
import re
import sys
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa

from geinfer.io import limits
from geinfer.io.context import Context, listed
from geinfer.io.options import Format, option
from geinfer.io.paths import PARQUET_SUFFIXES, WILDCARD, content_suffix, expanded
from geinfer.wording import did_you_mean

Bytes: TypeAlias = bytes | mmap.mmap

_MAP_FROM = 4 * limits.MIB
_COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
}
_ZIP_MAGIC = b"PK\x03\x04"
_SIGNATURES: dict[bytes, Format] = {
    rb"PAR1[\x00-\x1f]": "parquet",
    rb"ARROW1\x00|FEA1\x00|\xff\xff\xff\xff": "feather",
    rb"\x93NUMPY": "npy",
    _ZIP_MAGIC: "xlsx",
}
_BINARY_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys(PARQUET_SUFFIXES, "parquet"),
    ".feather": "feather",
    ".arrow": "feather",
    ".npy": "npy",
}
_TEXT_SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_UNREAD = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook. Save it as xlsx or CSV.",
    rb"\x80[\x02-\x05]": "a pickle, which can run code when loaded. Save it as Parquet or CSV.",
    rb"%PDF-": "a PDF document. Export the table as CSV.",
    rb"SQLite format 3": "a SQLite database. Export the table as CSV or Parquet.",
    rb"\x89HDF": "an HDF5 file. Save the table as Parquet or CSV.",
    rb"RD[AX][23]\n|X\n\x00\x00": "an R data file. Save the table with write.csv.",
    rb"(?s).{257}ustar[\x00 ]": "a tar archive. Unpack it and name the file to read.",
    rb"(?i)\s*<(!doctype html|html|\?xml)": "an HTML or XML page. Download the table itself.",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the data with `git lfs pull`.",
}
_JSON_OPENING = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{"\]]|\[\s*-?[\d.]+\s*[,\]])')
_SAMPLE = 4096
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Nearly any bytes decode as UTF-16 without a mark, so that is allowed only if they start like it.
_WIDE_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
# In Windows-1252, the closing marks after a word such as Maß or café happen to be valid UTF-8.
_WORD_END = re.compile("[Éß][…”“»\xa0]|[àé][…”“»\xa0]{2}".encode("cp1252"))
_REMEDY = f"Name its encoding, as in {option('encoding', 'cp1250')}, or save it as UTF-8."


def load(context: Context, stream: IO[Any] | None) -> tuple[Bytes, str]:
    """The unpacked content, and the extension that it had before it was packed."""
    if stream is not None:
        data: Bytes = _drain(stream)
    elif context.path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise context.error("nothing is piped in. Give a file's name, or pipe a table in.")
        data = _standard_input(sys.stdin)
    else:
        data = load_file(context, expanded(context.path))

    suffix = content_suffix(context.path)
    for magic, compression in _COMPRESSIONS.items():
        if data[: len(magic)] == magic:
            return _decompress(context, data, compression), suffix
    if data[:4] == _ZIP_MAGIC and suffix != ".eval":
        return _unzip(context, data)
    return data, suffix


def folder(context: Context) -> Path | None:
    """The folder that was named, if it is one."""
    path = expanded(context.path)
    with suppress(OSError):
        if context.path != "-" and path.is_dir():
            return path
    return None


def load_file(context: Context, path: Path) -> Bytes:
    try:
        with path.open("rb") as file:
            if path.is_char_device() and (file.isatty() or file.read(1)):
                raise context.error("it is a device, not a file.")
            if path.is_file() and path.stat().st_size >= _MAP_FROM:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read()
    except FileNotFoundError:
        raise context.error(f"there is no such file.{_hint(context, path)}") from None
    except OSError as error:
        raise context.error(f"it can't be opened ({error.strerror}).") from None


def _hint(context: Context, path: Path) -> str:
    if "://" in context.path:
        return " Only local files are read; download it first."
    if WILDCARD.search(context.path):
        return " Wildcards can't be used here. Name the folder, or each file."
    try:
        neighbours = [each.name for each in path.parent.iterdir()]
    except OSError:
        return ""
    return did_you_mean(path.name, neighbours, cutoff=0.8)


def _drain(stream: IO[Any]) -> bytes:
    content = stream.read()
    return content.encode(errors="surrogateescape") if isinstance(content, str) else bytes(content)


@functools.lru_cache(maxsize=1)
def _standard_input(stream: IO[Any]) -> bytes:
    """A pipe gives its content once, and a command may need it twice."""
    return _drain(getattr(stream, "buffer", stream))


def as_stream(data: Bytes) -> IO[bytes]:
    """A file object over the bytes, without copying them."""
    stream: IO[bytes] = pa.BufferReader(pa.py_buffer(data))
    return stream


def _decompress(context: Context, data: Bytes, compression: str) -> bytes:
    import bz2
    import gzip
    import lzma
    import zlib

    packed = as_stream(data)
    openers: dict[str, Any] = {"gzip": gzip.open, "bz2": bz2.open, "xz": lzma.open}
    opener = openers.get(compression, lambda raw: pa.CompressedInputStream(raw, compression))
    unpacked = io.BytesIO()
    try:
        with opener(packed) as stream:
            # `read1` hands over what precedes a break, so that the error can give its line.
            while piece := stream.read1(limits.MIB):
                unpacked.write(piece)
                limits.check_expansion(context, unpacked.tell(), packed.tell())
    except (EOFError, OSError, zlib.error, lzma.LZMAError, pa.ArrowInvalid) as error:
        line = unpacked.getvalue().count(b"\n") + 1
        raise context.error(
            f"the {compression} data is truncated or damaged ({error}). Copy or save it again.",
            f"line {line}",
        ) from None
    return unpacked.getvalue()


def _unzip(context: Context, data: Bytes) -> tuple[Bytes, str]:
    """The one file in an archive. A workbook is an archive too, and stays whole."""
    import lzma
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(as_stream(data)) as archive:
            members = archive.infolist()
            limits.check_expansion(context, sum(each.file_size for each in members), len(data))
            names = [each.filename for each in members if not each.is_dir()]
            if "[Content_Types].xml" in names:
                return data, ".xlsx"
            if "content.xml" in names:
                raise context.error("OpenDocument files are not read. Save it as xlsx or CSV.")
            names = [name for name in names if not PurePath(name).name.startswith(".")]
            if len(names) != 1:
                raise context.error(
                    f"the archive must hold one file, and holds {listed(names) or 'none'}. "
                    "Unpack it and name the one to read."
                )
            with archive.open(names[0]) as member:
                # Reading no more than the declared size keeps a false declaration harmless.
                content = member.read(archive.getinfo(names[0]).file_size)
            return content, PurePath(names[0].lower()).suffix
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        OSError,
        RuntimeError,
        UnicodeError,
        pa.ArrowInvalid,
    ) as error:
        raise context.error(
            f"the archive or workbook is truncated, damaged or encrypted ({error}). Copy it "
            "again, or save it without a password."
        ) from None


def binary_format(context: Context, data: Bytes, suffix: str) -> Format | None:
    """The format, unless the content is text."""
    if not len(data):
        raise context.error("it is empty.")
    if (chosen := context.options.format) is not None:
        return None if chosen in ("lines", *_TEXT_SUFFIXES.values()) else chosen
    head = data[:512]
    for signature, found in _SIGNATURES.items():
        if re.match(signature, head):
            return found
    for signature, description in _UNREAD.items():
        # A segment may well start with markup.
        if re.match(signature, head) and not (context.options.verbatim and suffix == ".txt"):
            raise context.error(f"it is {description}")
    return _BINARY_SUFFIXES.get(suffix)


def text_format(context: Context, text: Bytes, suffix: str) -> Format:
    if context.options.format is not None:
        return context.options.format
    if context.options.verbatim and suffix not in _TEXT_SUFFIXES:
        context.note(f"read a segment from each line. For a table, pass {option('format', 'csv')}.")
        return "lines"
    named = _TEXT_SUFFIXES.get(suffix, "csv")
    return "json" if named == "csv" and _JSON_OPENING.match(text[:512]) else named


def as_utf8(context: Context, data: Bytes) -> Bytes:
    """The text as UTF-8 without a byte-order mark."""
    named = None if data[:4].startswith(_MARKS) else context.options.encoding
    text = _decoded(context, data, named) if named else _detected(context, data)
    while text[:3] == codecs.BOM_UTF8:
        text = text[3:]
    # DOS tools end a file with Ctrl-Z.
    return text[:-1] if text[-1:] == b"\x1a" else text


def _detected(context: Context, data: Bytes) -> Bytes:
    from charset_normalizer import from_bytes

    allowed = _WIDE_ENCODINGS if b"\0" in data[:4] else _ENCODINGS
    # The library decodes all that it is given, and ASCII says no more after its first lines.
    sample = data[:_SAMPLE] if np.frombuffer(data, np.uint8).max(initial=0) < 0x80 else data[:]
    # The default threshold refuses very short files.
    matches = from_bytes(sample, cp_isolation=allowed, threshold=1, preemptive_behaviour=False)
    # The library's own ranking can put Windows-1252 above valid UTF-8, which would garble it.
    if any("utf_8" in match.could_be_from_charset for match in matches):
        return data
    if (match := matches.best()) is None:
        raise context.error(
            f"it is truncated, or is neither text nor a known format. If it is text: {_REMEDY}"
        )
    if match.encoding == "cp1252":
        # The library's measure of mess is 0 for many such files, so it can't refuse them.
        if not str(_WORD_END.sub(b"", data), "utf-8", "ignore").isascii():
            raise context.error(
                "it mixes UTF-8 with another encoding, so either reading would garble some text. "
                f"Save all of it as UTF-8, or pass {option('encoding', 'cp1252')} if it is all "
                "Windows-1252."
            )
        context.note(f"it is not UTF-8, and was read as Windows-1252. If that is wrong: {_REMEDY}")
    return _decoded(context, data, match.encoding)


def _decoded(context: Context, data: Bytes, encoding: str) -> bytes:
    try:
        return str(data, encoding).encode()
    except LookupError:
        raise context.error(f"there is no text encoding called {encoding!r}.") from None
    except UnicodeError as error:
        raise context.error(f"it is not valid {encoding} ({error}). {_REMEDY}") from None
