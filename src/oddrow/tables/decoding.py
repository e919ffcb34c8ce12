"""A text file as blocks of UTF-8."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

from oddrow.core.errors import OddrowError
from oddrow.tables import limits
from oddrow.tables.files import File

_USUAL_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_EVIDENCE_BYTES, _LEAD_BYTES = 2**16, 256
"""What chardet is shown, and how much of it precedes the first byte that is not ASCII. More costs time."""
_NUL_BYTES = 1024
"""A NUL this early means UTF-16 or a binary file. A judgement: a later one is taken for part of a cell."""

# Marks a bad byte with a lone surrogate. The "replace" handler's mark can also stand in a valid file.
_BAD_BYTE = "\udfff"
codecs.register_error("oddrow.mark", lambda error: (_BAD_BYTE, error.end))


class Text:
    """The text of a file, gzipped or not."""

    def __init__(self, file: File, encoding: str | None, note: Callable[[str], None]) -> None:
        self._file, self._encoding, self._note = file, encoding, note
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, ValueError):
            raise OddrowError(
                f"--encoding {encoding}: no such encoding. Usual ones are utf-8, utf-16, cp1252 and cp1250."
            ) from None

    def blocks(self) -> Iterator[tuple[bytes, float]]:
        """Each block with the share of the file read so far. A block may end anywhere in a line."""
        file = self._file
        try:
            with file.unpacked() as (stream, raw):
                for index, block in enumerate(self._transcoded(stream)):
                    file.check_unchanged()
                    if not index and re.match(rb"[^\r\n\0]{0,%d}\0" % _NUL_BYTES, block):
                        raise OddrowError(
                            f"{file.name} is not text. Give CSV, TSV, JSON Lines, Excel, Parquet or SQLite, "
                            "or name its encoding with --encoding."
                        )
                    yield block if index else block.removeprefix(codecs.BOM_UTF8), raw.tell() / file.size
        except UnicodeError as error:
            raise OddrowError(
                f"{file.name}, line {self._bad_line()}: the text is not {self._encoding}. "
                "Name its encoding with --encoding, or save it as UTF-8."
            ) from error

    def _transcoded(self, stream: BinaryIO) -> Iterator[bytes]:
        # ASCII tells chardet nothing, and a Windows file may have its first accent far down.
        while self._encoding is None and (block := stream.read(limits.BLOCK_BYTES)):
            start = stream.tell() - len(block)
            if block.isascii() and (start or b"\0" not in block[:_NUL_BYTES]):
                yield block
            else:
                self._encoding = self._detect(block + stream.readline(_EVIDENCE_BYTES))
                stream.seek(start)
        with io.TextIOWrapper(stream, self._encoding or "ascii", newline="") as text:
            while characters := text.read(limits.BLOCK_BYTES):
                yield characters.encode()

    def _detect(self, block: bytes) -> str:
        import chardet

        first = re.search(rb"[^\x01-\x7f]", block)
        start = max(first.start() - _LEAD_BYTES, 0) if first else 0
        # chardet would take a short file for binary because of DOS's end-of-file byte.
        evidence = block[start : start + _EVIDENCE_BYTES].rstrip(b"\x1a")
        guess = chardet.detect(evidence, include_encodings=_USUAL_ENCODINGS)
        encoding = codecs.lookup(guess["encoding"] or "utf-8").name
        if encoding == "cp1252":
            self._note(
                f"{self._file.name} is not UTF-8 and was read as cp1252. "
                "If letters look wrong, give --encoding."
            )
        return "utf-8" if encoding == "ascii" else encoding

    def _bad_line(self) -> int:
        with (
            suppress(UnicodeError),  # UTF-16 without a byte-order mark fails at once.
            self._file.unpacked() as (stream, _),
            io.TextIOWrapper(stream, self._encoding, "oddrow.mark") as text,
        ):
            return next((number for number, line in enumerate(text, start=1) if _BAD_BYTE in line), 1)
        return 1
