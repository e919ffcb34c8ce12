import csv
import io
from unittest.mock import patch

import numpy as np
import openpyxl
import pytest

import oddrow
from oddrow.core.errors import OddrowError
from oddrow.tables import open_table
from oddrow.tables.delimited import DelimitedTable
from tests.tables.reading import cells, lines

HEADER = "company,country,staff,revenue\n"
ROWS = [(f"Firm {i}", ["FR", "DE"][i % 2], 10 + i % 7, 100.5 + i) for i in range(100)]
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
STAFF, REVENUE = 1295, 15000


def aside(table, columns=None):
    """The lines that are set aside above and below."""
    batches = list(table.batches(columns))
    assert all(batch.above is None for batch in batches[1:])
    assert all(batch.below is None for batch in batches[:-1])
    return [[] if part is None else part.lines.tolist() for part in (batches[0].above, batches[-1].below)]


@pytest.fixture(params=["one batch", "many batches"])
def any_batches(request):
    if request.param == "many batches":
        request.getfixturevalue("small_batches")


@pytest.mark.parametrize(
    "foot",
    [
        f"Total,,{STAFF},{REVENUE}",
        ',Grand total:,,"$15,000.00"',
        'Gesamtsumme,,1.295,"15.000,00 €"',
        f"合計,-,{STAFF},{REVENUE}",
        f"Total revenue,,,{REVENUE}",
        "TOTAL,,,99999",
        "Total,,,",
        "Total,,,0",
        "Average,,12.95,150",
        f",,{STAFF},{REVENUE}",
        f",,,{REVENUE}",
        f"Sum,,{STAFF},{REVENUE}\nAverage,,13,150\nMax,,16,199.5",
        f"Min,,10,100.5\nTotal,,{STAFF},{REVENUE}",
        f",,{STAFF},{REVENUE}\n,,12.95,150",
        f"Total,{REVENUE}",
        "Total rows: 100",
        f"Total,,{STAFF},15,000.00",
        f"Total,,{STAFF},{REVENUE},,",
    ],
)
def test_totals_are_set_aside(saved, any_batches, foot):
    table = open_table(saved(HEADER + BODY + foot + "\n"))
    assert cells(table) == cells(open_table(saved(HEADER + BODY, "clean.csv")))
    assert aside(table) == aside(table, ["staff"]) == [[], list(range(102, 103 + foot.count("\n")))]
    assert len(table.notices) == 1
    assert "102" in table.notices[0]


@pytest.mark.parametrize(
    "units", [",,people,EUR", "-,-,[FTE],(m EUR)", "name,code,count,1000 t/a", ",,,kg/m²"]
)
def test_units_are_set_aside(saved, any_batches, units):
    table = open_table(saved(f"{HEADER}{units}\n{BODY}"))
    assert lines(table) == list(range(3, 103))
    assert aside(table) == [[2], []]
    assert "line 2: set aside 1 row of units" in table.notices[0]


@pytest.mark.parametrize(
    "content",
    [
        HEADER + BODY + "Total,FR,12,180.5\n",
        HEADER + BODY + f"Total,FR,{STAFF},{REVENUE}\n",
        HEADER + BODY + "Total,,12,180.5\n",
        HEADER + BODY + "Total,,,180.5\n",
        HEADER + BODY + "Total Energies,,90000,250000\n",
        HEADER + BODY + "Total Energies,,,\n",
        HEADER + BODY + "Mean Machines,,11,120\n",
        HEADER + BODY + "Max,,16,199.5\n",
        HEADER + BODY + ",,90000,250000\n",
        HEADER + f"Total,,{STAFF},{REVENUE}\n",
        HEADER + ",,people,EUR\n",
        HEADER + "Firm,FR,twelve,100.5\n" + BODY,
        HEADER + "Firm,IT,m,m\n" + BODY,
        HEADER + ",,,1000 $\n" + BODY,
        HEADER + ",,NA,N/A\n" + BODY,
        HEADER + ",,12 kg,(blank)\n" + BODY,
        "company,revenue\nShell,380\nEni,130\nBP,240\nTotal,260\n",
        "sex,cases\nFemale,1\nMale,2\nTotal,3\nFemale,4\nMale,0\nTotal,10\n",
        "unit,note\nkg,cm\n" + "a,b\n" * 9 + "Total,\n",
        "n\n1\n2\n3\n6\n",
        "n\n" + "".join(f"{2**i}\n" for i in range(30)),
        "x,y\n" + "1,2\n" * 50 + "5000,9000\n",
    ],
    ids=lambda content: content.replace(HEADER, "").replace(BODY, "...")[:40],
)
def test_data_stays(saved, content):
    table = open_table(saved(content))
    assert lines(table) == list(range(2, content.count("\n") + 1))
    assert not table.notices


@pytest.mark.parametrize(
    "content",
    [
        "company,revenue\nShell,380\nEni,130\nTotal,510\n",
        "x,y\n" + "1,2.5\n" * 50 + "50,125\n",
        "day,net\n2024-01-01,900\n2024-01-02,(850)\n2024-01-03,-20\nTotal,30\n",
        "company,country,revenue\nEni,IT,130\nTotal,,130\n",
        "a,b,c,\n" + "x,y,1,\n" * 9 + "Total,9\n",
    ],
)
def test_a_total_that_adds_up_in_a_narrow_table(saved, content):
    assert aside(open_table(saved(content))) == [[], [content.count("\n")]]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_sum_past_the_largest_float_proves_no_total(saved):
    rows = [f"{number}e307,1.{number}e308" for number in range(1, 10)]
    assert len(lines(open_table(saved("\n".join(["a,b", *rows, "1.7e308,1.79e308"]))))) == 10


def test_a_short_row_that_is_no_total_is_an_error(saved):
    with pytest.raises(OddrowError, match="line 102: 2 cells"):
        cells(open_table(saved(HEADER + BODY + "Total,FR\n")))


def test_the_rows_set_aside_keep_their_cells(saved):
    (batch,) = open_table(saved(f"{HEADER},,,EUR\n{BODY}\nTotal,{REVENUE}\n")).batches(["revenue", "company"])
    assert batch.above.cells.to_pylist() == [{"revenue": "EUR", "company": ""}]
    assert batch.below.cells.to_pylist() == [{"revenue": "", "company": "Total"}]
    assert batch.above.cells.schema == batch.below.cells.schema == batch.cells.schema
    assert batch.below.lines.tolist() == [104]


def test_an_ordinary_foot_costs_no_further_reading(saved):
    table = open_table(saved("id,x\n" + "".join(f"{i},{i * i}\n" for i in range(500))))
    with patch.object(
        DelimitedTable, "batches", autospec=True, side_effect=DelimitedTable.batches
    ) as reading:
        assert len(lines(table)) == 500
    assert reading.call_count == 1


@pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")
@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_findings_equal_those_of_the_clean_file(tmp_path, extension):
    weights = np.random.default_rng(0).normal(5, 1, 300).round(3).tolist()
    weights[7] = 80.125
    rows = [[["a", "b"][i % 2], 1 + i % 4, weight] for i, weight in enumerate(weights)]
    results = []
    for body in (rows, [[None, "pcs", "kg"], *rows, ["Total", 750, sum(weights)]]):
        path = tmp_path / f"{len(body)}.{extension}"
        book, text = openpyxl.Workbook(), io.StringIO()
        for row in [["kind", "items", "weight"], *body]:
            book.active.append(row)
            csv.writer(text).writerow(row)
        book.save(path) if extension == "xlsx" else path.write_text(text.getvalue(), newline="")
        results.append(oddrow.scan(path).rows.drop("line"))
    assert results[0]["is_outlier"][7]
    assert results[0].to_dicts() == results[1].to_dicts()
