"""Where the records of delimited text begin and end, and on which line.

pyarrow counts records, not lines, and reads on past a quote that is never closed. Knowing the
boundaries also lets it parse one batch at a time, with nothing read ahead.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from oddrow.core.errors import OddrowError
from oddrow.tables import limits

Bytes = NDArray[np.uint8]
Positions = NDArray[np.int64]

_QUOTE, _LF, _CR = b'"\n\r'
_ENCLOSED_ONE_IN = 4
"""Quotes around whole rows enclose over a quarter of their lines. A judgement that spares most the test."""
_FEWEST_ENCLOSED = 3
"""Separators between stray quotes. A judgement: an address of two lines may have a comma on each."""


@dataclass(frozen=True)
class Records:
    """Records of one block. Each runs from its start to its end, line break included."""

    block: bytes
    sep: str
    starts: Positions
    ends: Positions
    lines: Positions
    progress: float

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, which: slice | NDArray[np.bool_] | Positions) -> "Records":
        return Records(
            self.block, self.sep, self.starts[which], self.ends[which], self.lines[which], self.progress
        )

    @property
    def nbytes(self) -> int:
        return int((self.ends - self.starts).sum())

    def batches(self, width: int) -> Iterator["Records"]:
        return (self[span] for span in limits.spans(len(self), width, lambda span: self[span].nbytes))

    def padded(self, width: int) -> "Records":
        """The records with `width` cells each. Missing ones are empty, and surplus ones join the last."""
        texts = []
        for cells in map(self.cells, range(len(self))):
            cells += [""] * (width - len(cells))
            cells[width - 1 :] = [self.sep.join(cells[width - 1 :]).rstrip(self.sep)]
            texts.append(
                (self.sep.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n").encode()
            )
        edges = np.cumsum([0, *map(len, texts)])
        return Records(b"".join(texts), self.sep, edges[:-1], edges[1:], self.lines, self.progress)

    def pieces(self) -> Iterator[memoryview]:
        """The bytes of the records, in as few pieces as their gaps allow."""
        gap = self.starts[1:] != self.ends[:-1]
        view = memoryview(self.block)
        for start, end in zip(
            self.starts[np.append(True, gap)], self.ends[np.append(gap, True)], strict=True
        ):
            yield view[start:end]

    def text(self, index: int) -> str:
        return self.block[self.starts[index] : self.ends[index]].decode().rstrip("\r\n")

    def cells(self, index: int) -> list[str]:
        """One record, cut short past the limit on columns. Slow: for the head, the foot and messages."""
        # pyarrow must know the number of cells beforehand, and `csv` refuses a cell of over 128 KiB.
        sep = re.escape(self.sep)
        found = re.finditer(f'{sep}(?:"((?:[^"]++|"")*+)")?([^{sep}]*)', self.sep + self.text(index))
        return [
            (cell[1] or "").replace('""', '"') + cell[2] for cell in islice(found, limits.MAX_COLUMNS + 1)
        ]

    def blank(self) -> NDArray[np.bool_]:
        """Which records hold nothing but separators, spaces and empty quotes."""
        data = np.frombuffer(self.block, np.uint8)
        filler = f"{self.sep} \t\r\n"
        blank = _among(data[self.starts], filler + '"')
        if not blank.any():
            return blank
        for offset in (1, 2):  # The next two bytes spare most quoted rows the pattern.
            blank &= _among(data[np.minimum(self.starts + offset, self.ends - 1)], filler + '"')
        pattern = re.compile(f'(?:[{re.escape(filler)}]++|" *+"(?!"))*+'.encode())
        bare = (self.ends - self.starts <= 2) & _among(data[self.starts], "\r\n")
        for index in np.flatnonzero(blank & ~bare):
            blank[index] = pattern.fullmatch(self.block, self.starts[index], self.ends[index]) is not None
        return blank


def split_records(
    blocks: Iterable[tuple[bytes, float]],
    sep: str,
    name: str,
    note: Callable[[str], None],
    *,
    quoted: bool = True,
) -> Iterator[Records]:
    """Regroup blocks of UTF-8 into whole records. Without `quoted`, every line is a record."""
    rest, line, noted = b"", 1, False
    for fresh, progress in chain(blocks, [(None, 1.0)]):
        if fresh is None and not rest.rstrip(b"\x1a"):
            return
        # DOS programs end a file with Ctrl-Z.
        parts = (rest.rstrip(b"\x1a"), b"\n") if fresh is None else (rest, fresh)
        block = b"".join(parts)  # Unlike +, this lets other threads run.
        data = np.frombuffer(block, np.uint8)
        breaks = _line_breaks(block, data)
        quotes = _active_quotes(data, sep) if quoted and b'"' in block else breaks[:0]
        quotes_before = np.searchsorted(quotes, breaks)
        closing = np.flatnonzero(quotes_before & 1 == 0)
        ends = breaks[closing] + 1
        edges = np.append(0, ends)
        lines = line + np.append(0, closing + 1)

        pairs = quotes[: np.searchsorted(quotes, edges[-1])].reshape(-1, 2)
        spanning = quotes_before[(quotes_before & 1 == 1) & (quotes_before < pairs.size)] // 2
        spanning = spanning[np.diff(spanning, prepend=-1) > 0]
        if stray := _stray_quotes(block, pairs[spanning], breaks, sep):
            raise OddrowError(
                f"{name}, line {line + stray[0]}: a quote opens a cell that ends on line {line + stray[1]}, "
                "but each of these lines looks like a row. Remove the quotes, or put each cell that holds "
                'one in quotes and write it twice ("").'
            )
        for first, last in np.searchsorted(breaks, _closed_early(data, pairs, sep)):
            if first != last:
                raise _unclosed(name, line + first)
            if not noted:
                noted = True
                note(
                    f"{name}, line {line + first}: text follows a closing quote. "
                    "Such cells are read without the quotes."
                )

        too_long = np.diff(edges, append=len(block)) > limits.MAX_ROW_BYTES
        rest, line = block[edges[-1] :], int(lines[-1])
        if len(quotes) % 2 and (fresh is None or too_long[-1]):
            raise _unclosed(name, line)
        if too_long.any():
            raise OddrowError(
                f"{name}, line {lines[too_long][0]}: a row of more than {limits.MAX_ROW_BYTES >> 20} MiB. "
                "Shorten or remove its longest cells."
            )
        if len(ends):
            yield Records(block, sep, edges[:-1], ends, lines[:-1], progress)


def _unclosed(name: str, line: int) -> OddrowError:
    return OddrowError(
        f"{name}, line {line}: a quote opens a cell and is not closed at its end. "
        'Close it, and write a quote inside a quoted cell twice ("").'
    )


def _among(data: Bytes, characters: str) -> NDArray[np.bool_]:
    found = np.zeros(len(data), np.bool_)
    for character in characters.encode():
        found |= data == character
    return found


def _line_breaks(block: bytes, data: Bytes) -> Positions:
    """The last byte of each line end. A final CR waits for the LF that may follow."""
    feeds = np.flatnonzero(data == _LF)
    if b"\r" not in block:
        return feeds
    returns = np.flatnonzero(data[:-1] == _CR)
    return np.sort(np.concatenate([feeds, returns[data[returns + 1] != _LF]]), kind="stable")


def _active_quotes(data: Bytes, sep: str) -> Positions:
    """The quotes that open and close cells, in turn. A doubled quote closes and opens again."""
    quotes = np.flatnonzero(data == _QUOTE)
    opening = quotes[2 if quotes[0] == 0 else 0 :: 2]
    if _among(data.take(opening - 1), f'{sep}\r\n"').all():
        return quotes
    # A quote within an unquoted cell, as in 5" nail, is an ordinary character.
    begins_cell = _among(data[quotes - 1], f"{sep}\r\n") | (quotes == 0)
    active: list[int] = []
    for position, begins in zip(quotes.tolist(), begins_cell.tolist(), strict=True):
        if begins or len(active) % 2 or (active and active[-1] == position - 1):
            active.append(position)
    return np.array(active, np.int64)


def _stray_quotes(block: bytes, pairs: Positions, breaks: Positions, sep: str) -> tuple[int, int] | None:
    """The lines, from 0, of two quotes that enclose whole rows, as `"big one` and a later `5"` do."""
    lines, starts = np.searchsorted(breaks, pairs), np.append(0, breaks + 1)
    long = _ENCLOSED_ONE_IN * (pairs[:, 1] - pairs[:, 0]) > breaks[lines[:, 1]] - starts[lines[:, 0]]
    if not long.any():
        return None
    mark = sep.encode()
    separators = np.flatnonzero(np.frombuffer(block, np.uint8) == mark[0])
    counts = np.diff(np.searchsorted(separators, starts))
    enclosed = np.diff(np.searchsorted(separators, pairs))[:, 0]
    fewest = 1 if sep == "\t" else _FEWEST_ENCLOSED  # Real cells seldom hold a tab.
    suspect = long & (enclosed >= fewest) & (counts[lines[:, 0]] == counts[lines[:, 1]])
    for (start, end), (first, last) in zip(pairs[suspect].tolist(), lines[suspect].tolist(), strict=True):
        filled = counts[first : last + 1][np.diff(starts[first : last + 2]) > 2]
        inside = block.count(mark, start, end)
        prose = sep != "\t" and 2 * block.count(mark + b" ", start, end) > inside
        if (filled == counts[first]).all() and inside == counts[first] * (len(filled) - 1) and not prose:
            return first, last
    return None


def _closed_early(data: Bytes, pairs: Positions, sep: str) -> Positions:
    """The pairs of quotes that are followed by more text in the same cell. Shape (pairs, 2)."""
    pairs = pairs[np.flatnonzero(~_among(data.take(pairs[:, 1] + 1), f'{sep}"\r\n'))]
    after = pairs[:, 1] + 1
    padded = (data[after] == ord(" ")) & _among(data.take(after + 1, mode="clip"), f"{sep} \r\n")
    early: Positions = pairs[~padded]
    return early
