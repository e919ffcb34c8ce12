"""CSV, TSV and their like."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from oddrow.core.display import counted
from oddrow.core.errors import OddrowError
from oddrow.tables import arrays, limits
from oddrow.tables.base import Batch, ReadOptions, Table
from oddrow.tables.decoding import Text
from oddrow.tables.files import File
from oddrow.tables.header import HEAD_ROWS, Row, find_header, name_columns
from oddrow.tables.records import Positions, Records, split_records

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SPELLINGS = {word: sep for sep, word in _SEPARATORS.items()} | {"\\t": "\t", "space": " "}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?:[\r\n]|$)', re.IGNORECASE)
_SAMPLE_BYTES, _SNIFFED_CHARACTERS = 2**16, 2**14
"""How much of a file decides its separator, and how much clevercsv sees. Judgements: more costs time."""


class _Unparsed(Batch):
    """A batch that is parsed on demand: by the thread that scores it, or only in the sampled rows."""

    def __init__(self, records: Records, table: "DelimitedTable", columns: Sequence[str] | None) -> None:
        super().__init__(None, records.lines, records.progress, records.nbytes)
        self._records, self._table, self._columns = records, table, columns

    def __len__(self) -> int:
        return len(self._records)

    @property
    def cells(self) -> pa.RecordBatch:
        if self._cells is None:
            self._cells = self._table.parse(self._records, self._columns)
        return self._cells

    def part(self, rows: slice, columns: Sequence[str] | None = None) -> Batch:
        return _Unparsed(self._records[rows], self._table, self._columns if columns is None else columns)

    def padded(self) -> pa.RecordBatch:
        try:
            return self.cells
        except OddrowError:
            return self._table.parse(self._records.padded(self._table.width), self._columns)

    def picked(self, rows: Positions) -> pa.RecordBatch:
        return self._table.parse(self._records[rows], self._columns, pa.string())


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
        self.width = len(self._header.labels)
        names = name_columns(self._header, self._empty_columns(), self.note)
        self._positions = {name: position for position, name in names.items()}
        self.schema = pa.schema(
            [pa.field(name, arrays.CODED_TEXT, metadata=arrays.PLAIN_TEXT) for name in self._positions]
        )

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        return (_Unparsed(records, self, columns) for records in self._body())

    def parse(
        self, records: Records, columns: Sequence[str] | None, kind: pa.DataType = arrays.CODED_TEXT
    ) -> pa.RecordBatch:
        schema = pa.schema([field.with_type(kind) for field in arrays.select(self.schema, columns)])
        positions = [self._positions[name] for name in schema.names]
        return arrays.assemble(self._parse(records, positions, kind), schema, len(records))

    def _records(self, first_line: int) -> Iterator[Records]:
        for records in split_records(self._text.blocks(), self._sep, self.name, self.note):
            yield records[records.lines >= first_line]

    def _head(self, first_line: int) -> list[Row]:
        head: list[Row] = []
        size = 0
        for records in self._records(first_line):
            filled = records[~records.blank()]
            rows = (Row(int(line), filled.cells(index)) for index, line in enumerate(filled.lines))
            head += islice((row for row in rows if row.filled), HEAD_ROWS - len(head))
            size += filled.nbytes
            if len(head) == HEAD_ROWS or size > limits.BATCH_BYTES:
                break
        return head

    def _body(self) -> Iterator[Records]:
        skipped = 0
        for records in self._records(self._header.first_line):
            filled = records[~records.blank()]
            skipped += len(records) - len(filled)
            yield from filled.batches(self.width)
        if skipped:
            self.note(f"{self.name}: skipped {counted(skipped, 'empty row')}.")

    def _empty_columns(self) -> list[int]:
        """The columns without a label that have no cell either, anywhere in the file."""
        empty = self._header.unlabelled
        body = self._body()
        while empty and (records := next(body, None)):
            # The last rows may be ragged totals.
            parts = [records[: -limits.FOOT_ROWS], records[-limits.FOOT_ROWS :].padded(self.width)]
            for part in filter(len, parts):
                columns = zip(empty, self._parse(part, empty, arrays.CODED_TEXT), strict=True)
                blank = (i for i, cells in columns if not any(map(str.strip, cells.dictionary.to_pylist())))
                empty = list(blank)
        return empty

    def _parse(self, records: Records, positions: Sequence[int], kind: pa.DataType) -> list[pa.Array]:
        # A copy, as pyarrow's threads can abort the process at exit if they hold memory owned by Python.
        sink = pa.BufferOutputStream()
        sink.write(b"\n")  # Or pyarrow would strip a byte-order mark from the first cell.
        for piece in records.pieces():
            sink.write(piece)
        block = sink.getvalue()
        wanted = [str(position) for position in positions]
        names = [str(position) for position in range(self.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=names, block_size=block.size + 1, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self._sep, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, kind),
                    include_columns=wanted or names[:1],
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid as error:
            raise self._ragged(records, error) from None
        (batch,) = table.select(wanted).combine_chunks().to_batches()
        return list(batch.columns)

    def _ragged(self, records: Records, error: Exception) -> OddrowError:
        width = self.width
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
        raise OddrowError(f"--sep {sep!r} cannot separate cells. Give one ASCII character, or tab or space.")
    return sep


def _sniff(sample: str, name: str) -> str:
    # clevercsv finds a separator even in a single column, and is slow to import, so it only breaks ties.
    candidates = [sep for sep in _SEPARATORS if _splits_most_rows(sample, sep)]
    usual = "\t" if name.lower().removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    if not candidates and _is_spaced(sample):
        raise OddrowError(
            f"{name}: spaces seem to be the separator. Give --sep space if one space sets the cells apart, "
            "or save the table as CSV if several do. If it has just one column, give --sep comma."
        )
    if not candidates or (usual == "\t" and usual in candidates):
        return usual
    if len(candidates) == 1:
        return candidates[0]

    import clevercsv

    shown = sample[:_SNIFFED_CHARACTERS].replace("\0", "")
    dialect = clevercsv.Sniffer().sniff(shown.rpartition("\n")[0] or shown, delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        marks = " or ".join(_SEPARATORS[sep] for sep in candidates)
        raise OddrowError(f"{name}: cannot tell whether {marks} separates the cells. Give --sep.")
    return str(dialect.delimiter)


def _splits_most_rows(sample: str, sep: str) -> bool:
    rows = list(islice(filter(None, csv.reader(io.StringIO(sample, newline=""), delimiter=sep)), HEAD_ROWS))
    return 2 * sum(len(row) > 1 for row in rows) >= len(rows) > 0


def _is_spaced(sample: str) -> bool:
    """Whether most lines have a run of spaces, or have as many words as the others and a decimal."""
    lines = sample.splitlines()[:HEAD_ROWS]
    runs = sum(bool(re.search(r"\S  +\S", line)) for line in lines)
    decimals = sum(bool(re.search(r"\S -?\d+\.\d+(?: |$)", line)) for line in lines)
    alike = len({len(line.split()) for line in lines[:-1]}) == 1
    return len(lines) > 2 and (2 * runs > len(lines) or (alike and 2 * decimals > len(lines)))
