"""JSON Lines: one object on each line."""

import json
from itertools import chain
from typing import Any

from oddrow.core.errors import OddrowError
from oddrow.tables import limits
from oddrow.tables.base import ReadOptions, Table
from oddrow.tables.decoding import Text
from oddrow.tables.files import File
from oddrow.tables.loose import LooseTable
from oddrow.tables.records import Records, split_records
from oddrow.tables.spool import Spool

_REMEDY = 'JSON Lines holds one whole object, such as {"amount": 12}, on each line.'


def open_json_lines(file: File, options: ReadOptions, spool: Spool) -> Table:
    table = LooseTable(file.name, spool)
    table.origin = file.origin
    blocks = Text(file, options.get("encoding"), table.note).blocks()
    for block in split_records(blocks, " ", file.name, table.note, quoted=False):
        records = block[~block.blank()]
        rows = [_parse(records, index, file.name) for index in range(len(records))]
        keys = dict.fromkeys(chain.from_iterable(rows))
        limits.check_width(len(keys), file.name)
        for span in limits.spans(len(rows), len(keys)):
            columns = zip(*(map(row.get, keys) for row in rows[span]), strict=True)
            try:
                table.add(dict(zip(keys, columns, strict=True)), records.lines[span])
            except UnicodeEncodeError:
                line = next(
                    line for line, row in zip(records.lines, rows, strict=True) if not _encodable(row)
                )
                raise OddrowError(
                    f"{file.name}, line {line}: a \\u escape holds half a character. Complete or remove it."
                ) from None
    if not table.schema:
        raise OddrowError(f"{file.name} is empty. {_REMEDY}")
    return table


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        # A key's second `pop` gives the default, for which `pairs` serves as no value can be it.
        repeated = next(key for key, _ in pairs if members.pop(key, pairs) is pairs)
        raise ValueError(f"the key {repeated!r} appears twice")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_unique)


def _parse(records: Records, index: int, name: str) -> dict[str, Any]:
    try:
        row = _DECODER.decode(records.text(index))
    except json.JSONDecodeError as error:
        cause = f"not valid JSON at character {error.pos + 1}"
    except RecursionError:
        cause = "nested too deeply"
    except ValueError as error:
        cause = str(error)
    else:
        if isinstance(row, dict):
            return row
        cause = "not an object"
    if records.text(index).lstrip().startswith("["):
        cause = "an array, not an object (`jq -c '.[]'` converts an array of objects)"
    raise OddrowError(f"{name}, line {records.lines[index]}: {cause}. {_REMEDY}")


def _encodable(row: dict[str, Any]) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in json.dumps(row, ensure_ascii=False))
