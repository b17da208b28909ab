"""Headers, quotes, encodings, sheets and parts."""

import codecs
import io
import json
import tracemalloc
import zipfile

import openpyxl
import pytest

from flipmap.data import File, ReadOptions, load, preview
from flipmap.data.limits import LIMITS
from flipmap.errors import DataError

ROWS = [("Warm bread, at last", "up"), ("Cold tea", "down"), ("Fine jam", "up")]
BODY = '"Warm bread, at last",up\nCold tea,down\nFine jam,up\n'


def file(content, name="a.csv"):
    return File(name, content.encode() if isinstance(content, str) else content)


def rows(content, name="a.csv", **options):
    frame = load(file(content, name), ReadOptions(**options)).frame
    return list(zip(frame["text"], frame["label"], strict=True))


def workbook(merged=(), **sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, cells in sheets.items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
        for area in merged:
            sheet.merge_cells(area)
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize("title", ["Reviews", "Feedback\nMay", "text", "Comment,,", "Tweet\n"])
@pytest.mark.parametrize("header", ["Comment,Stars", "Tweet, Stars"])
def test_a_title_like_a_column_is_not_the_header(title, header):
    assert rows(f"{title}\n{header}\n{BODY}", label=None) == [(text, None) for text, _ in ROWS]


@pytest.mark.parametrize("content", ["text\nred,green\nup,down\n", "Review\n1,000 thanks\nYes,really\n"])
def test_one_column_is_no_title_though_each_text_has_a_comma(content):
    assert [text for text, _ in rows(content)] == content.splitlines()[1:]


def test_a_title_above_unusual_names_leaves_them_to_choose_from():
    assert preview(file(f"Reviews\nSaid,Stars\n{BODY}")).columns == ["Said", "Stars"]


@pytest.mark.parametrize(
    "second", ["\ufefftext,label", '\ufeff"text","label"', "Text, LABEL", "text,label,"], ids=repr
)
def test_a_second_header_in_any_spelling_is_skipped(second):
    assert rows(f"text,label\n{BODY}{second}\n{BODY}") == ROWS * 2


@pytest.mark.parametrize("second", ["label,text", "\ufeffLabel,Text", "id,text,label", "review,sentiment"])
def test_a_second_header_with_other_columns_is_refused_by_line(second):
    with pytest.raises(DataError, match=r"Line 5 of a\.csv is a second header"):
        rows(f"text,label\n{BODY}{second}\nup,Nice\n")


@pytest.mark.parametrize(
    "form", ["{text},{label}", "{label};{text}", "7,{label},{text}", "7|{text}|{label}|x"]
)
def test_two_stray_quotes_in_a_csv_lose_no_row(form, caplog):
    table = [('"Tall glass', "up"), ("Rude", "down"), ('A plate of 9"', "down"), ("Good", "up")]
    lines = [form.format(text=text, label=label) for text, label in [("text", "label"), *table]]
    assert rows("\n".join(lines)) == table
    assert "Line 2 of a.csv has an unbalanced quote" in caplog.text


def test_a_letter_with_a_comma_in_each_line_stays_one_text():
    assert rows('text,label\n"Hello, all\nthanks, again\nbye, Jo",up\n') == [
        ("Hello, all\nthanks, again\nbye, Jo", "up")
    ]


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"x,up\ny",up\n"Dear all\nbye",down\n',
        'text,label\n"Tall glass,drinks\nA plate of 9",dishes\nRude,staff\nCold,heating\n',
        'text,label\n"Tall glass,3\nA plate of 9",4\nRude,1\nCold,2\n',
        'id,text\n1,"Tall glass\n2,A plate of 9"\n3,Rude\n4,Cold\n',
        'text,label\n"Tall, thin glass,up\nA plate of 9",down\nGood,up\n',
        'text,pair,label\n"Tall,a glass,up\nA plate of 9",food,down\nGood,"a, b",up\n"c\nd",e,up\n',
    ],
    ids=["among letters", "new labels", "new numbers", "ids", "a bare comma", "pairs"],
)
def test_quotes_that_may_have_swallowed_a_row_are_refused_by_line(content):
    with pytest.raises(DataError, match=r"Line 2 of a\.csv opens a quote that runs over lines"):
        rows(content)


@pytest.mark.parametrize("text", ["Hi,\nthanks", "Hello, all\nbye", "It cost 1,000\nsadly", "yo,bro\nbye"])
def test_a_text_with_a_comma_and_a_line_break_stays_one_text(text):
    assert rows(f'text,label\n{BODY * 2}"{text}",up\n') == [*ROWS * 2, (text, "up")]


@pytest.mark.parametrize("at", [0, 1, 3])
@pytest.mark.parametrize("form", ["{0},{1}", "{1},{0}"])
@pytest.mark.parametrize("header", [("text", "label"), ("utterance", "intent")])
def test_a_row_of_usual_names_is_data(header, form, at):
    table = [("when do you open", "hours"), ("send it by post", "delivery"), ("is it free", "price")]
    for row in [("topic", "text"), ("message", "topic")]:
        expected = [*table[:at], row, *table[at:]]
        assert rows("\n".join(form.format(*cells) for cells in [header, *expected])) == expected


def test_a_row_of_usual_names_does_not_displace_an_unusual_header():
    assert preview(file(f"Said,Kind\n{BODY}topic,text\n{BODY}")).columns == ["Said", "Kind"]


@pytest.mark.parametrize("second", ["review,sentiment", "text,sentiment"])
def test_a_second_header_in_the_same_order_is_no_row(second):
    with pytest.raises(DataError, match=r"Line 8 of a\.csv is a second header"):
        rows(f"text,label\n{BODY * 2}{second}\n{BODY}")


def test_a_space_before_a_quote_is_not_part_of_the_cell():
    assert rows("text,label\n" + "".join(f'"{text}", "{label}"\n' for text, label in ROWS)) == ROWS
    assert rows("label;text\n" + "".join(f'{label};  "{text}"\n' for text, label in ROWS)) == ROWS
    assert rows('label,text\nup, "Good" is too weak\n') == [(' "Good" is too weak', "up")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", BODY),
        ("a.txt", "".join(f"{label}\t{text}\n" for text, label in ROWS)),
        ("a.xlsx", workbook(Rows=ROWS)),
    ],
    ids=["csv", "tabs", "xlsx"],
)
def test_a_file_without_a_header_keeps_its_first_row(name, content):
    with pytest.raises(DataError, match="--no-header"):
        rows(content, name)
    assert rows(content, name, no_header=True) == ROWS


def test_columns_without_a_header_are_chosen_by_number():
    content = "1,Big news,The bridge is open\n2,Late goal,The cup is won\n"
    with pytest.raises(DataError, match='could be "2" or "3"'):
        rows(content, no_header=True)
    assert rows(content, no_header=True, text=3, label="1") == [
        ("The bridge is open", "1"),
        ("The cup is won", "2"),
    ]


def test_plain_lines_keep_their_commas():
    lines = ["Well, that was fun", "No, thanks", "Yes, please", "Never again"]
    assert rows("\n".join(lines), "a.txt", no_header=True) == [(line, None) for line in lines]


def test_a_row_of_data_is_no_header_and_a_header_no_row():
    with pytest.raises(DataError, match=r"is data, not a header\. Add --no-header"):
        rows(BODY, text="Warm bread, at last", label="up")
    with pytest.raises(DataError, match=r"Line 1 of a\.csv is a header"):
        rows(f"text,label\n{BODY}", no_header=True)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("GBK", "茶很好喝"), ("shift-jis", "お茶がおいしい"), ("windows-1251", "Чай остыл"), ("latin1", "Thé")],
)
def test_an_encoding_is_used_for_what_is_not_unicode(encoding, text):
    for name, content in {"a.csv": f"text\n{text}\n", "a.jsonl": f'{{"text": "{text}"}}'}.items():
        assert rows(content.encode(encoding), name, encoding=encoding) == [(text, None)]
        assert rows(content.encode(), name, encoding=encoding) == [(text, None)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["\ufeff", ""])
def test_unicode_needs_no_option(encoding, mark):
    assert rows(f"{mark}text\nThé 😀\n".encode(encoding)) == [("Thé 😀", None)]


@pytest.mark.parametrize("text", ["“Thé”", "„Spaß“ für JOSÉ’s Gäste", "NÃO, São Paulo – £5"])
def test_windows_text_is_read_with_a_warning_that_names_the_line_and_the_option(caplog, text):
    assert rows(f"text\nTea\n{text}\n".encode("cp1252"))[1] == (text, None)
    assert "Line 3 of a.csv has bytes that are not UTF-8" in caplog.text
    assert "--encoding" in caplog.text


@pytest.mark.parametrize("sound", ["Café", "it’s fine", "ok 😀", "Чай остыл", "茶很好喝", "żółć"])
@pytest.mark.parametrize("damage", [b"\xff", b"\xe9", b"\xc3"])
def test_damaged_utf_8_is_refused_by_line(sound, damage):
    with pytest.raises(DataError, match=r"Line 3 of a\.csv has bytes that are not UTF-8"):
        rows(f"text,label\n{sound},up\n".encode() + b"cut " + damage + b",down\n")


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        (b"text\nTea\n\xff\xff\n", "gbk", "Line 3 of a.csv has bytes that are not GBK"),
        (codecs.BOM_UTF8 + b"text\nTh\xe9\n", None, "Line 2 of a.csv has bytes that are not UTF-8"),
        (b"", None, "is empty"),
        (b"text\nTh\xe9\n", "zlib", '--encoding "zlib" is unknown'),
    ],
)
def test_a_wrong_encoding_is_named(content, encoding, message):
    with pytest.raises(DataError, match=message):
        rows(content, encoding=encoding)


@pytest.mark.parametrize("heading", [[("Field", "Holds")], []])
def test_a_sheet_that_explains_the_columns_is_passed_over(heading):
    notes = [*heading, ("text", "What was said"), ("label", "up or down")]
    book = workbook(Notes=notes, Rows=[("text", "label"), *ROWS], More=[("text", "label"), ROWS[1]])
    assert rows(book) == ROWS
    assert rows(book, split="more") == [ROWS[1]]
    assert preview(file(book)).splits == ["Rows", "Notes", "More"]
    with pytest.raises(DataError, match=r'no sheet or part "Less". It has: Rows, Notes, More'):
        rows(book, split="Less")


@pytest.mark.parametrize(
    "notes", [[("Description",), ("Taken in May",)], [("Name", "Use"), ("text", "The words")]]
)
def test_a_sheet_of_notes_under_a_columns_name_is_passed_over(notes):
    assert rows(workbook(Notes=notes, Rows=[("text", "label"), *ROWS])) == ROWS


def test_a_missing_column_points_to_the_other_sheets():
    with pytest.raises(DataError, match="--split: Rows"):
        rows(workbook(Notes=[("Made", "May"), ("By", "hand")], Rows=[("Said", "Kind"), *ROWS]))


def test_a_title_above_one_column_is_no_row():
    assert rows("Reviews\nReview\nCold tea\n") == [("Cold tea", None)]


def test_a_header_that_may_be_data_and_a_text_that_is_an_object_are_pointed_out(caplog):
    rows("tea,up\njam,up\n", text="tea", label="up")
    assert "--no-header" in caplog.text
    rows('{"text": {"en": "tea"}}', "a.jsonl")
    assert "text.FIELD" in caplog.text


def test_a_merged_cell_counts_for_each_of_its_rows():
    cells = [("Survey",), ("text", "label"), ("a", "up"), ("b",), ("c",), ("d", "down"), ("e",)]
    assert [label for _, label in rows(workbook(["A1:B1", "B3:B4", "B6:B7"], Rows=cells))] == [
        *("up", "up", None, "down", "down")
    ]


@pytest.mark.parametrize("formula", ['=IF(C2>3,"up","down")', "=C2", "=Other!$B$2"])
def test_formulas_without_results_are_no_classes(formula):
    with pytest.raises(DataError, match=r"holds formulas .* save it"):
        rows(workbook(Rows=[("text", "label"), ("a", formula)]))


def test_a_formula_gives_its_saved_result_even_if_that_is_empty():
    plain, saved = workbook(Rows=[("text", "label"), ("a", "=C2"), ("b", "=C3")]), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(plain)) as old, zipfile.ZipFile(saved, "w") as new:
        for member in old.namelist():
            xml = old.read(member).replace(b'r="B2"><f>C2</f>', b'r="B2" t="str"><f>C2</f><v>up</v>')
            new.writestr(member, xml)
    assert rows(saved.getvalue()) == [("a", "up"), ("b", None)]


PARTS = {
    "lists": lambda table: [list(row) for row in table],
    "objects": lambda table: [{"text": text, "label": label} for text, label in table],
    "columns": lambda table: {"text": [row[0] for row in table], "label": [row[1] for row in table]},
    "lists under a header": lambda table: [("text", "label"), *table],
}


@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
@pytest.mark.parametrize("test", [ROWS[:2], ROWS[::-1]], ids=["shorter", "as long"])
def test_a_part_of_a_json_file_is_chosen_by_name(part, test):
    content = json.dumps({"train": part(ROWS), "test": part(test)})
    with pytest.raises(DataError, match=r"train, test\. Choose one with --split"):
        rows(content, "a.json")
    assert rows(content, "a.json", split="test") == test
    assert rows(f'{{"v1": {content}}}', "a.json", split="v1.train") == ROWS


def test_a_split_is_refused_where_there_is_none():
    with pytest.raises(DataError, match="no sheets or parts"):
        rows(f"text,label\n{BODY}", split="test")
    with pytest.raises(DataError, match='sample-nli has no split "test"'):
        load("sample-nli", ReadOptions(split="test"))


def test_versions_are_those_of_the_first_release_unless_it_misread_the_texts():
    def version(content, **options):
        return load(file(content), ReadOptions(**options)).version

    # As version 0.1 computed them.
    assert version(f"text,label\n{BODY}") == "6ef98400d989d25da014148b9c291462"
    assert version(b"Review;Class\nTh\xe9;1\n", label_names="x,y") == "42888787cdf2392a3b0a5375fd8d1d25"
    assert version(f"text,label\n{BODY}\ufefftext,label\n") != "aacd9c8ec589dcc8d55706232afdfff2"
    assert len({version("text\nTea\n", class_name=name) for name in (None, "a", "b")}) == 3


@pytest.mark.parametrize(
    ("name", "header", "line"), [("a.csv", "text\n", '"a"\n'), ("a.jsonl", "", '{"text":"a"}\n')]
)
def test_too_many_rows_are_refused_without_being_kept(monkeypatch, name, header, line):
    monkeypatch.setitem(LIMITS, "rows", 3)
    assert len(rows(header + line * 3 + "\n\n", name)) == 3
    monkeypatch.setitem(LIMITS, "rows", 50_000)
    large = file(header + line * 50_001, name)
    tracemalloc.start()
    with pytest.raises(DataError, match="over the limit of 50,000 rows"):
        load(large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(large.data)
