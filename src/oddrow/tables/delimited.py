"""CSV, TSV and their like."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from oddrow.batches import pick
from oddrow.errors import OddrowError
from oddrow.tables import arrays, limits
from oddrow.tables.base import Batch, ReadOptions, Table
from oddrow.tables.decoding import Text
from oddrow.tables.files import File
from oddrow.tables.header import HEAD_ROWS, Row, counted, find_header, name_columns
from oddrow.tables.records import Positions, Records, split_records

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SPELLINGS = {word: sep for sep, word in _SEPARATORS.items()} | {"\\t": "\t"}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?:[\r\n]|$)', re.IGNORECASE)
_SAMPLE_BYTES = 2**16


class _Unparsed(Batch):
    """Parsing waits for the thread that needs the cells, and a sample needs those of few rows."""

    def __init__(self, records: Records, parse: Callable[[Records], pa.RecordBatch]) -> None:
        super().__init__(None, records.lines, records.progress)
        self._records, self._parse = records, parse

    def __len__(self) -> int:
        return len(self._records)

    @property
    def cells(self) -> pa.RecordBatch:
        if self._cells is None:
            self._cells = self._parse(self._records)
        return self._cells

    def picked(self, rows: Positions) -> pa.RecordBatch:
        return pick(self._parse(self._records[rows]), np.arange(len(rows)))


class DelimitedTable(Table):
    """Every column is dictionary-encoded text, exactly as in the file."""

    def __init__(self, file: File, options: ReadOptions) -> None:
        self.name, self.origin, self.notices = file.name, file.origin, []
        self._text = Text(file, options.get("encoding"), self.note)
        sample = next(self._text.blocks(), (b"", 1.0))[0][:_SAMPLE_BYTES].decode(errors="ignore")
        declared = _SEP_LINE.match(sample)
        sep = options.get("sep")
        if sep is None:
            sep = declared[1] if declared else _sniff(sample, file.name)
        self._sep = _checked(sep)

        head = self._head(options.get("header_row") or (2 if declared else 1))
        self._header = find_header(head, self.name, options, self.note)
        names = name_columns(self._header, self._empty_columns(), self.note)
        self._positions = {name: position for position, name in names.items()}
        self.schema = pa.schema(
            [pa.field(name, arrays.CODED_TEXT, metadata=arrays.PLAIN_TEXT) for name in self._positions]
        )

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        schema = arrays.select(self.schema, columns)
        positions = [self._positions[name] for name in schema.names]

        def parse(records: Records) -> pa.RecordBatch:
            return arrays.assemble(self._parse(records, positions), schema, len(records))

        for records in self._body():
            yield _Unparsed(records, parse)

    def _records(self, first_line: int) -> Iterator[Records]:
        for records in split_records(self._text.blocks(), self._sep, self.name, self.note):
            yield records[records.lines >= first_line]

    def _head(self, first_line: int) -> list[Row]:
        filled = (records[~records.blank()] for records in self._records(first_line))
        rows = (Row(int(line), part.cells(index)) for part in filled for index, line in enumerate(part.lines))
        return list(islice((row for row in rows if row.filled), HEAD_ROWS))

    def _body(self) -> Iterator[Records]:
        skipped = 0
        for records in self._records(self._header.first_line):
            filled = records[~records.blank()]
            skipped += len(records) - len(filled)
            for span in limits.spans(len(filled), len(self._header.labels)):
                yield filled[span]
        if skipped:
            self.note(f"{self.name}: skipped {counted(skipped, 'empty row')}.")

    def _empty_columns(self) -> list[int]:
        """The columns without a label that have no cell either, anywhere in the file."""
        empty = self._header.unlabelled
        body = self._body()
        while empty and (records := next(body, None)):
            empty = [
                position
                for position, column in zip(empty, self._parse(records, empty), strict=True)
                if not pc.any(pc.match_substring_regex(column.dictionary, r"\S")).as_py()
            ]
        return empty

    def _parse(self, records: Records, positions: Sequence[int]) -> list[pa.Array]:
        # A copy, as pyarrow's threads can abort the process at exit if they hold memory owned by Python.
        sink = pa.BufferOutputStream()
        sink.write(b"\n")  # Or pyarrow would strip a byte-order mark from the first cell.
        for piece in records.pieces():
            sink.write(piece)
        block = sink.getvalue()
        wanted = [str(position) for position in positions]
        names = [str(position) for position in range(len(self._header.labels))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=names, block_size=block.size + 1, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self._sep, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, arrays.CODED_TEXT),
                    include_columns=wanted or names[:1],
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid as error:
            raise self._ragged(records, error) from None
        (batch,) = table.select(wanted).combine_chunks().to_batches()
        return list(batch.columns)

    def _ragged(self, records: Records, error: Exception) -> OddrowError:
        width = len(self._header.labels)
        for index, line in enumerate(records.lines):
            found = len(records.cells(index))
            if found != width:
                mark = _SEPARATORS.get(self._sep, "separator")
                question = (
                    f"Is a {mark} inside a value missing its quotes?"
                    if found > width
                    else "Is the row cut short, or a note that should be removed?"
                )
                return OddrowError(
                    f"{self.name}, line {line}: {counted(found, 'cell')} where the header has {width}. "
                    f"{question} "
                    "If the separator or the header was misjudged, give --sep or --header-row."
                )
        return OddrowError(f"{self.name}, from line {records.lines[0]}: {error}. Export the file again.")


def _checked(sep: str) -> str:
    sep = _SPELLINGS.get(sep, sep)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
        raise OddrowError(f"--sep {sep!r} cannot separate cells. Give one ASCII character, or the word tab.")
    return sep


def _sniff(sample: str, name: str) -> str:
    unquoted = re.sub(r'(?<![^,;\t|\r\n])"(?:[^"]++|"")*+(?:"|$)', "x", sample)
    lines = [line for line in re.split(r"[\r\n]+", unquoted) if line.strip()][:HEAD_ROWS]
    candidates = [sep for sep in _SEPARATORS if 2 * sum(sep in line for line in lines) >= len(lines) > 0]
    usual = "\t" if name.lower().removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    if not candidates or (usual == "\t" and usual in candidates):
        return usual
    if len(candidates) == 1:
        return candidates[0]

    import clevercsv

    # Titles and long cells only confuse and slow the sniffer.
    shown = [line[:2000] for line in lines if any(sep in line for sep in candidates)]
    dialect = clevercsv.Sniffer().sniff("\n".join(shown), delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        marks = " or ".join(_SEPARATORS[sep] for sep in candidates)
        raise OddrowError(f"{name}: cannot tell whether {marks} separates the cells. Give --sep.")
    return str(dialect.delimiter)
