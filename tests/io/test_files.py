"""Files as people save them. Expected values are the ones written into each file."""

import codecs
import datetime
import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from thetahat.errors import InputError
from thetahat.io import File, open_table, parse_values

nan = np.nan
HOURS, SITES = [450.5, 1150.0, 12.25], ["north", "south", "north"]
CLEAN = "hours,site\n450.5,north\n1150,south\n12.25,north\n"


@pytest.fixture
def save(tmp_path):
    def save(content, name="f.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def values(data, *names):
    table = open_table(data)
    return [column.values.tolist() for column in table.read(names or table.names).columns.values()]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " | "),
        CLEAN.replace("\n", ",\n") + ",,\n,,\n",
        CLEAN.replace("1150", '"1,150"'),
        CLEAN.replace("450.5", "$450.50"),
        CLEAN.replace("hours,site", " Hours , SITE "),
        CLEAN.replace("12.25,north", "12.25, North "),
        CLEAN.replace("12.25,north", "12.25,north."),
        CLEAN.replace("12.25,north", "12.25,north\0"),
        CLEAN.replace("south\n", "south\n\n  \n# checked, by hand\nhours,site\n"),
        CLEAN.replace("site\n", "site\n(h),\n"),
        CLEAN.replace("site\n", "site\nNTU,-\n"),
        "sep=,\n" + CLEAN,
        "# " + CLEAN,
        "Fan test, 2020\n\n" + CLEAN,
        "# Exported: today\n# Source: rig 2\n" + CLEAN,
        "Operator:,Al\nFans:,3\n\n" + CLEAN,
        "Details,Values\n" + CLEAN,
        CLEAN + "1612.75,Total\n537.58,Mean\n\nSource: rig 2\n",
        CLEAN.encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.replace("site\n", "site\n°C,\n").encode("cp1252"),
        '"hours" "site"\n"7" 450.5 "north"\n"3" 1150 "south"\n"9" 12.25 "north"\n',
        "hours\tsite\nAl\t450.5\tnorth\nBo\t1150\tsouth\nCy\t12.25\tnorth\n",
        "#\n# Gauges\n" * 150 + CLEAN.replace("site\n", "site\n14n,5s\n").replace(",", "\t"),
        "hours\tsite\n14n\t5s\n450.5\tnorth\n1150\tsouth\n# Gauge 2\nhours\tsite\n14n\t5s\n12.25\tnorth\n",
        "n,hours,site\nno.,h,\n1,450.5,north\n2,1150,south\n3,12.25,north\n",
        '"hours" "site" "note"\n"1" 450.5 "north" "a, b"\n"2" 1150 "south" "c"\n"3" 12.25 "north" "d"\n',
        zipped({"data/f.csv": CLEAN, "README.txt": "Fans", "__MACOSX/data/._f.csv": ""}),
        CLEAN.replace("site\n", "site\n1612.75,Total\n"),
        CLEAN.replace("south\n", "south\n1600.5,Subtotal\n") + "12.25,Subtotal\n1612.75,Grand total\n",
        "hours;site\n450,5;north\n1.150;south\n12,25;north\n",
        "hours;site\n450,5;north\n1\xa0150;south\n12,25;north\n",
        "".join(json.dumps({"hours": hours, "site": site}) + "\n\n" for hours, site in zip(HOURS, SITES)),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_an_untidy_file_reads_as_the_clean_one(save, content):
    assert values(save(content), "hours", "site") == [HOURS, SITES]


@pytest.mark.parametrize(
    "content", ["1.5\n2\n3", "1.5,2,3\n", "1.5 2 3", "[1.5, 2, 3]", "1,5; 2; 3", "1,5\n2\n3", "x\n1,5\n2,0\n3,0"]
)
def test_a_bare_list(save, content):
    assert values(save(content)) == [[1.5, 2, 3]]


@pytest.mark.parametrize(
    ("content", "option", "expected"),
    [
        ('x\n"1,234"\n"2,345"', {"decimal": "."}, [[1234, 2345]]),
        ("x;y\n1,234;1\n2,345;7", {"decimal": ","}, [[1.234, 2.345], [1, 7]]),
        ("x;y\n1.234;1\n2.345;7", {"decimal": ","}, [[1234, 2345], [1, 7]]),
        ("x\n450\n1.049", {"decimal": ","}, [[450, 1049]]),
        ("4,13\n3,8", {"decimal": ","}, [[4.13, 3.8]]),
        ("4,13\n3,8", {"separator": ","}, [[4, 3], [13, 8]]),
        ("Length, mm\n4,13\n3,8", {"decimal": ","}, [[4.13, 3.8]]),
        ("0\n1.5\n2.5\n3.5", {"header": 1}, [[1.5, 2.5, 3.5]]),
        ("0\n1.5\n2.5\n3.5", {"header": 0}, [[0, 1.5, 2.5, 3.5]]),
        ("x\né".encode("utf-16-le"), {"encoding": "utf-16-le"}, [["é"]]),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(save, content, option, expected):
    with pytest.raises(InputError, match=f"--{next(iter(option))}"):
        values(save(content))
    assert values(File(save(content), **option)) == expected


def test_another_column_settles_the_decimal_mark(save):
    assert values(save("x;y\n1,234;0,5\n2,345;1"), "x") == [[1.234, 2.345]]


def test_gaps_limits_and_bad_cells_keep_their_rows(save):
    text = "Title\n\nx,bad,g\n<0.5,ND,a\n\nN/A,1,None\n> 1000,#DIV/0!,NA\n-,2,a\n−inf,3,a\n"
    rows = open_table(save(text)).read(["x", "bad", "g"])
    x, bad, g = rows.columns.values()
    assert_array_equal(x.values, [0.5, nan, 1000, nan, -np.inf])
    assert x.censoring.tolist() == [-1, 0, 1, 0, 0]
    assert x.as_labels().tolist() == ["<0.5", None, ">1000", None, -np.inf]
    assert bad.values.tolist() == ["ND", 1, "#DIV/0!", 2, 3]
    assert g.values.tolist() == ["a", "None", None, "a", "a"]
    assert [rows.place(0), rows.place(2)] == ["row 4 of f.csv", "row 7 of f.csv"]
    assert rows.notes == ("Skipped row 1 of f.csv, above the table: 'Title'.", "Skipped row 5 of f.csv, as blank.")


@pytest.mark.parametrize("first", ["7,G,#DIV/0!", "7,G,lost", ",G,", "lost,G,lost"])
def test_a_bad_first_row_is_not_taken_for_a_heading(save, first):
    assert values(save(f"a,g,b\n{first}\n1,I,2\n5,G,4\n"), "g") == [["G", "I", "G"]]


def test_a_first_value_with_its_unit_is_no_row_of_units(save):
    assert values(save("x\n12 mg/L\n2.5\n3.5\n1.5")) == [["12 mg/L", 2.5, 3.5, 1.5]]


@pytest.mark.parametrize(
    "content",
    [
        "g,x\ntotal,5\npartial,2\ntotal,9",
        "g,x\nAl,5\nBo,2\nMax,9",
        "g,x\nBP,5\nShell,2\nTotal Energies,9",
        "g,x\n<18,5\n18-65,2\n>65,9",
    ],
)
def test_labels_that_only_look_special_are_data(save, content):
    assert values(save(content)) == [[line.split(",")[0] for line in content.splitlines()[1:]], [5, 2, 9]]


def test_totals_and_spellings_are_noted_and_can_be_kept(save):
    path = save("g,x\nab,1\nAb,2\nab,4\nTotal,7")
    totals, spellings = open_table(path).read(["g"]).notes
    assert totals == "Set aside row 5 of f.csv, as totals: 'Total, 7'."
    assert "read 'Ab' as 'ab'" in spellings
    assert values(File(path, keep_totals=True, keep_case=True), "g") == [["ab", "Ab", "ab", "Total"]]


def test_genotypes_stay_apart(save):
    genotypes = ["AA", "Aa", "aa", "AaBb", "aabb"]
    assert values(save("\n".join(["g", *genotypes])), "g") == [genotypes]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["±", "×", "é", "ÄÖÜ", "µg/L", "‰ ’"])
def test_labels_in_each_encoding(save, encoding, label):
    assert values(save(f"g,x\n{label},0.5\nb,2\n".encode(encoding))) == [[label, "b"], [0.5, 2]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12.5%", "7 %", "0", "-0.7%"], [0.125, 0.07, 0, -0.007]),
        (["12,5 %", "7 %"], [0.125, 0.07]),
        (["$1,234", "$12,500", "($2,000)"], [1234, 12500, -2000]),
        ([" $1,234.00 ", " $-   ", " $(500.00)"], [1234, 0, -500]),
        (["₹1,234", "₹1,12,500"], [1234, 112500]),
        (["1:30:00", "36:15:00", "2 days 00:00:36"], [1.5, 36.25, 48.01]),
        (["2.5", "*", "3"], [2.5, nan, 3]),
    ],
)
def test_numbers_with_signs(save, cells, expected):
    text = "id,x\n" + "".join(f'r{i},"{cell}"\n' for i, cell in enumerate(cells))
    assert_array_equal(values(save(text), "x"), [expected])


def test_durations_in_a_workbook_are_hours(tmp_path):
    book = openpyxl.Workbook()
    for cell in ["life", datetime.timedelta(hours=50.5), datetime.timedelta(minutes=45), datetime.time(2, 15)]:
        book.active.append([cell])
    book.save(tmp_path / "f.xlsx")
    rows = open_table(tmp_path / "f.xlsx").read(["life"])
    assert rows.columns["life"].values.tolist() == [50.5, 0.75, 2.25]
    assert "as hours" in rows.notes[0]
    (tmp_path / "f.zip").write_bytes(zipped({"f.xlsx": (tmp_path / "f.xlsx").read_bytes()}))
    assert values(tmp_path / "f.zip") == [[50.5, 0.75, 2.25]]


def test_a_time_of_day_is_not_offered_as_the_values(save):
    assert open_table(save("time,x\n09:00:00,2.5\n09:10:00,3\n")).numeric_names() == ["x"]


@pytest.mark.parametrize(
    "content",
    [
        "sample,x\nAlpha,broken\nBravo,2.5\nCharlie,3.5\n",
        "sample,x\n,mm\nAlpha,broken\nBravo,2.5\nCharlie,3.5\n",
        ",x\nAlpha,broken\nBravo,2.5\nCharlie,3.5\n",
        "x\nbroken\n2.5\n3.5\n",
    ],
)
def test_a_first_row_of_words_is_data(save, content):
    table = open_table(save(content))
    assert table.numeric_names() == ["x"]
    assert values(table, "x") == [["broken", 2.5, 3.5]]
    assert values(File(save(content), header=len(content.splitlines()) - 2), "broken") == [[2.5, 3.5]]


def test_the_name_that_is_asked_for_tells_a_title_from_a_header(save):
    path = save("Wall thickness\nbroken\n2.5\n3.5\n")
    assert values(path, "wall thickness") == [["broken", 2.5, 3.5]]
    assert values(path, "broken") == [[2.5, 3.5]]


def test_one_of_very_many_columns(save):
    names, row = ",".join(f"c{i}" for i in range(40_000)), ",".join(map(str, range(40_000)))
    assert values(save(f"{names}\n{row}\n{row}\n"), "c39999") == [[39999, 39999]]


def test_parquet_keeps_the_order_of_levels(tmp_path):
    levels = ("low", "mid", "high", "unused")
    pd.DataFrame({"dose": pd.Categorical(["high", "low", "mid"], levels)}).to_parquet(tmp_path / "f.parquet")
    column = open_table(tmp_path / "f.parquet").read(["dose"]).columns["dose"]
    assert (column.values.tolist(), column.levels) == (["high", "low", "mid"], levels)
    pl.DataFrame({"dose": ["mid", "low"]}).cast(pl.Categorical).write_parquet(tmp_path / "f.parquet")
    assert open_table(tmp_path / "f.parquet").read(["dose"]).columns["dose"].levels is None


def test_json_lines_as_python_writes_them(save):
    records = [{"x": 1.5, "ok": True}, {"x": nan, "ok": False}, {"x": "<2"}, {"x": 1e-7, "more": [1]}, {"x": -np.inf}]
    rows = open_table(save("\n\n".join(map(json.dumps, records)), "f.jsonl")).read(["x", "ok"])
    assert_array_equal(rows.columns["x"].values, [1.5, nan, 2, 1e-7, -np.inf])
    assert rows.columns["ok"].values.tolist() == ["true", "false", None, None, None]
    assert rows.place(2) == "row 5 of f.jsonl"


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "f.csv", "is empty"),
        ("x,y\n", "f.csv", "no rows of data"),
        (bytes(range(9)) * 50, "f.csv", "not UTF-8, UTF-16 or cp1252 text"),
        ("x,y\n1,2\n1,234,5\n6,7", "f.csv", "Row 3 of f.csv has 3 fields"),
        ('x,y\n1,"a\n2,b\n3,"c\n4,d', "f.csv", "Row 2 of f.csv has a quote"),
        ("id,x\n1,2,5\n2,3,5\n3,1,5", "f.csv", "Row 2 of f.csv has 3 fields"),
        ('{"x": "1,5"}\n{"x": "2,5"}\n{"x": 1.234}', "f.jsonl", "row 3 of f.jsonl, is ambiguous"),
        ('{"x": "1,234"}\n{"x": "2,345"}', "f.jsonl", "--decimal"),
        ('// log\n{"x": 1}', "f.jsonl", "Row 1 of f.jsonl is not one whole"),
        ("x,x\n1,2", "f.csv", "more than one column"),
        ("x\n$1\n€3", "f.csv", "another currency"),
        ('{"x": 1}\n{"x": ', "f.jsonl", "Row 2 of f.jsonl"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "f.gz", "truncated gzip"),
        ("x\n5%\n12\n7%", "f.csv", "another currency or unit"),
        ("x\n1:30:00\n2.5", "f.csv", "another currency or unit"),
        ("id  x    t\n1   2.5  10\n2        11\n3   1.5  12\n", "f.txt", "Row 3 of f.txt has 2 fields"),
        pytest.param("a," * 100_001 + "\n" + "1," * 100_001, "f.csv", "may have 100,000", id="too wide"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "f.zip", "'a.csv', 'b.csv', not one table"),
        (b"PK\x03\x04 cut short", "f.xlsx", "damaged"),
    ],
)
def test_a_broken_file_is_refused(save, content, name, message):
    with pytest.raises(InputError, match=message):
        values(save(content, name))


def test_what_is_not_a_local_file_is_refused(tmp_path):
    cases = {tmp_path: "folder", tmp_path / "no.csv": "no file", tmp_path / "*.csv": "No file", "s3://a/b.csv": "URL"}
    for path, message in cases.items():
        with pytest.raises(InputError, match=message):
            open_table(path)


def test_parquet_whole_compressed_and_truncated(save):
    buffer = io.BytesIO()
    pl.DataFrame({"hours": HOURS, "site": ["north", "south", "NORTH "], "id": ["01", "02", "03"]}).write_parquet(buffer)
    for content in (buffer.getvalue(), gzip.compress(buffer.getvalue())):
        assert values(save(content, "a[1].parquet")) == [HOURS, SITES, ["01", "02", "03"]]
    with pytest.raises(InputError, match="truncated Parquet"):
        open_table(save(buffer.getvalue()[:-30], "cut.parquet"))


def test_a_workbook_and_its_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "f.xlsx"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Fans")
    for row in [["Report"], [], ["hours", "site"], ["h"], *zip(HOURS, SITES), [sum(HOURS), "Total"]]:
        sheet.append([None, *row])
    book.save(path)
    assert values(path) == [HOURS, SITES]
    assert open_table(path).read(["hours"]).place(0) == "row 5 of sheet 'Fans' of f.xlsx"

    other = book.create_sheet("2021")
    for cell in ["hours", 1, "2.5", "#DIV/0!"]:
        other.append([cell])
    book.save(path)
    with pytest.raises(InputError, match="--sheet"):
        open_table(path)
    assert values(File(path, sheet="2021")) == values(File(path, sheet=3)) == [[1, 2.5, "#DIV/0!"]]
    assert values(File(path, sheet="fans")) == [HOURS, SITES]


def test_a_glob_joins_files_in_sorted_order(save, tmp_path):
    save("Site;Hours\nNORTH;12,25", "b.csv")
    save("hours,site\n450.5,north\n1150,south", "a.csv")
    save("hours,site\n", "c.csv")
    assert values(tmp_path / "*.csv") == [HOURS, SITES]
    assert open_table(tmp_path / "*.csv").read(["hours"]).place(2) == f"row 2 of {tmp_path / 'b.csv'}"


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    table = open_table("-")
    assert values(table) == values(table) == [HOURS, SITES]
    assert table.numeric_names() == ["hours"]


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "examples").glob("*.csv")), ids=lambda p: p.name)
def test_the_examples_read_as_polars_reads_them(path):
    marks_apart = path.read_bytes().replace(b",<", b",")  # which say that a value is censored
    assert values(path) == [column.to_list() for column in pl.read_csv(marks_apart)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2,0,3", [2, 0, 3]),
        ("120,340,560", [120, 340, 560]),
        (" -2 0.5, 3e2 ", [-2, 0.5, 300]),
        ("1,5; 2", [1.5, 2]),
        ("yes no Yes", ["yes", "no", "yes"]),
        ("very good, bad", ["very good", "bad"]),
        ("1,x,3", [1, "x", 3]),
    ],
)
def test_typed_values(text, expected):
    assert parse_values(text).values.tolist() == expected


def test_typed_limits_gaps_and_refusals():
    column = parse_values("< 0.5,,>3")
    assert_array_equal(column.values, [0.5, nan, 3])
    assert column.censoring.tolist() == [-1, 0, 1]
    for text in ("", "1,5 2,5"):
        with pytest.raises(InputError):
            parse_values(text)
