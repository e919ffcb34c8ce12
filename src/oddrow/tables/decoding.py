"""A text file as blocks of UTF-8."""

import codecs
import re
from collections.abc import Callable, Iterator

from oddrow.errors import OddrowError
from oddrow.tables import limits
from oddrow.tables.files import File

_USUAL_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_EVIDENCE_BYTES = 2**16


class Text:
    """The text of a file, gzipped or not."""

    def __init__(self, file: File, encoding: str | None, note: Callable[[str], None]) -> None:
        self._file = file
        self._encoding = encoding
        self._note = note
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, ValueError):
            raise OddrowError(
                f"--encoding {encoding}: no such encoding. Usual ones are utf-8, utf-16, cp1252 and cp1250."
            ) from None

    def blocks(self) -> Iterator[tuple[bytes, float]]:
        """Each block with the share of the file read so far. A block may end anywhere in a line."""
        for index, (block, progress) in enumerate(self._transcoded()):
            if index == 0:
                block = block.removeprefix(codecs.BOM_UTF8)
                if re.match(rb"[^\r\n\0]{0,1024}\0", block):
                    raise OddrowError(
                        f"{self._file.name} is not text. "
                        "Give CSV, TSV, JSON Lines, Excel, Parquet or SQLite, "
                        "or name its encoding with --encoding."
                    )
            yield block, progress

    def _transcoded(self) -> Iterator[tuple[bytes, float]]:
        decoder = None
        index = 0
        try:
            for index, (block, progress) in enumerate(self._unpacked()):
                if self._encoding is None:
                    # ASCII reads the same in every candidate, so the choice waits for evidence.
                    if block.isascii() and (index or b"\0" not in block[:1024]):
                        yield block, progress
                        continue
                    self._encoding = self._detect(block)
                decoder = decoder or codecs.getincrementaldecoder(self._encoding)()
                yield decoder.decode(block).encode(), progress
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise OddrowError(
                f"{self._file.name}, line {self._line_of(error, index)}: the text is not {self._encoding}. "
                "Name its encoding with --encoding, or save it as UTF-8."
            ) from error

    def _unpacked(self) -> Iterator[tuple[bytes, float]]:
        file = self._file
        with file.unpacked() as (stream, raw):
            # Ending on a line keeps the bytes of one character together for the detection.
            while block := stream.read(limits.BLOCK_BYTES) + stream.readline(_EVIDENCE_BYTES):
                file.check_unchanged()
                yield block, raw.tell() / max(file.size, 1)

    def _detect(self, block: bytes) -> str:
        import chardet

        first = re.search(rb"[^\x01-\x7f]", block)
        start = max(first.start() - 256, 0) if first else 0
        guess = chardet.detect(block[start : start + _EVIDENCE_BYTES], include_encodings=_USUAL_ENCODINGS)
        encoding = codecs.lookup(guess["encoding"] or "utf-8").name
        if encoding == "cp1252":
            self._note(
                f"{self._file.name} is not UTF-8 and was read as cp1252. "
                "If letters look wrong, give --encoding."
            )
        return "utf-8" if encoding == "ascii" else encoding

    def _line_of(self, error: UnicodeError, index: int) -> int:
        """The line of a decoding error in block number `index`."""
        decoder = codecs.getincrementaldecoder(self._encoding or "utf-8")(errors="replace")
        line = 1
        if isinstance(error, UnicodeDecodeError) and error.reason != "Stream does not start with BOM":
            for position, (block, _) in enumerate(self._unpacked()):
                text = decoder.decode(block if position < index else block[: error.start])
                line += text.count("\n") or text.count("\r")
                if position == index:
                    break
        return line
