import codecs
import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flipmap.data import File, ReadOptions, load, preview
from flipmap.data.cells import guard, unguard
from flipmap.errors import DataError
from flipmap.store.exports import table_bytes

CLEAN = """text,label
"Café, très bon",pos
"She said ""no"" – twice",neg
"two
lines",pos
null,neg
007,pos
NA,neg
"""
ROWS = [
    ("Café, très bon", "pos"),
    ('She said "no" – twice', "neg"),
    ("two\nlines", "pos"),
    ("null", "neg"),
    ("007", "pos"),
    ("NA", "neg"),
]

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
AWKWARD = st.text("ab é😀\"',;|\t\n\r=-+@\\\u2028", max_size=8)
LABELS = st.sampled_from(["pos", "neg"])


def rows(content, name="data.csv", **options):
    data = content.encode() if isinstance(content, str) else content
    frame = load(File(name, data), ReadOptions(**options)).frame
    return list(zip(frame["text"], frame["label"], strict=True))


def written(table, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(table)
    return out.getvalue()


MESSY = {
    "clean": CLEAN,
    "semicolons": written([("text", "label"), *ROWS], delimiter=";"),
    "tabs": written([("text", "label"), *ROWS], delimiter="\t"),
    "all quoted": written([("text", "label"), *ROWS], quoting=csv.QUOTE_ALL),
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": 'Reviews, "first" batch\n\nExported by hand\n' + CLEAN,
    "excel's sep line": "sep=,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("null", "\n,\n  \nnull") + ",\n\n",
    "header in another case": CLEAN.replace("text,label", " Text ,LABEL "),
    "labels in another case": CLEAN.replace("007,pos", "007, POS "),
    "space after commas": CLEAN.replace(",pos", ", pos").replace(",label", ", label"),
    "trailing commas": CLEAN.replace("pos\n", "pos,\n").replace("label\n", "label,\n"),
    "one trailing comma": CLEAN.replace("007,pos", "007,pos,"),
    "markdown": f"```csv\n{CLEAN}```\n",
    "markdown after a sentence": f"Here it is:\n\n~~~\n{CLEAN}~~~",
    "two files joined": CLEAN.replace("null", "text,label\nnull"),
}


@pytest.mark.parametrize("content", MESSY.values(), ids=MESSY)
def test_a_messy_file_gives_the_clean_rows(content):
    assert rows(content) == ROWS


@pytest.mark.parametrize(
    "texts",
    [
        ['"Never closed', "plain", "last"],
        ['"Opens here', "swallowed", 'closes here"'],
        ['"Great" is too kind', '"Quoted whole"', "last"],
        ['a 5" nail', '"Quoted whole"', "last"],
    ],
)
def test_stray_quotes_in_a_tsv_lose_no_row_and_no_quote(texts):
    assert rows("text\tlabel\n" + "".join(f"{t}\tx\n" for t in texts)) == [(t, "x") for t in texts]
    assert rows("label\ttext\n" + "".join(f"x\t{t}\n" for t in texts)) == [(t, "x") for t in texts]


def test_quotes_that_pair_up_across_two_cells_of_a_tsv_are_text():
    frame = load(File("a.tsv", b'premise\thypothesis\tlabel\n"A man\tA dog"\tneutral\n')).frame
    assert frame[["text", "pair", "label"]].to_numpy().tolist() == [['"A man', 'A dog"', "neutral"]]


def test_a_markdown_fence_is_no_row_unless_the_table_is_outside_it():
    assert rows("```\nGood tea,up\nCold jam,down\n```\n", no_header=True) == [
        ("Good tea", "up"),
        ("Cold jam", "down"),
    ]
    code = "Try:\n```\nls\n```\nthanks"
    assert rows(f'```csv\ntext,label\n"{code}",up\n```') == [(code, "up")]
    assert rows("text\n```\nls\n") == [("```", None), ("ls", None)]


def test_a_columns_name_may_have_a_line_break():
    assert preview(File("a.csv", b'text,"Rated\nby"\ntea,Jo\n')).columns == ["text", "Rated\nby"]


def test_one_column_keeps_its_commas():
    assert rows("text\nGood, really\nBad; no, awful\n") == [("Good, really", None), ("Bad; no, awful", None)]


def test_a_label_that_is_also_a_column_name_is_not_taken_for_the_header():
    content = "Said,Kind\nhello,comment\nwhy,question\n"
    assert preview(File("a.csv", content.encode())).columns == ["Said", "Kind"]
    assert rows(content, text="said", label="kind") == [("hello", "comment"), ("why", "question")]


def test_a_row_without_its_last_cell_is_kept_with_a_warning(caplog):
    assert rows("text,label\na,pos\nb\n") == [("a", "pos"), ("b", None)]
    assert "Line 3 of data.csv has fewer cells" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('text,label\n"a\nb",pos\nGood, really,pos\n', "Line 4 of data.csv has 3 cells"),
        ("text,label\na,pos\nGood, really,\n", "Line 3 of data.csv has 3 cells"),
        ("text,label,\na,pos,\nGood, really,pos,\n", "Line 3 of data.csv has 4 cells"),
        ("label,text\npos,first half\nsecond half\n", "Line 3 of data.csv ends before its text"),
        ('text,label\na,pos\n"Good, really,pos\nb,neg\n', "Line 3 of data.csv opens a quote"),
        ("text,label\né é,pos\n".encode() + b"\x81,neg\n", "Line 3 of data.csv has bytes that are not UTF-8"),
        ("text,Text,label\na,b,pos\n", 'could be "text" or "Text"'),
        ("text,label,label\na,b,pos\n", "Choose one with --label"),
        ("Said,Stars\na,5\n", 'no column "text". It has: Said, Stars. Choose one with --text'),
        ("This film is very good,pos\nbad,neg\n", "add a header line"),
        ("text,label\n", "has no rows"),
        ("\n \n", "is empty"),
        (b"\x7fELF\x02\x01\x01\x00\x00", "not a text file"),
        (gzip.compress(CLEAN.encode())[:-9], "not a readable gzip"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(content, message):
    with pytest.raises(DataError, match=message):
        rows(content)


def test_a_users_own_apostrophes_and_minuses_stay():
    texts = ["'Tis good", "-5 stars", "'-ish' is a suffix", "'=1"]
    assert rows(written([("text", "label"), *((t, "x") for t in texts)])) == [(t, "x") for t in texts]


@seeded
@given(AWKWARD)
def test_a_guarded_cell_is_no_formula_and_comes_back(text):
    assert not guard(text).startswith(("=", "+", "-", "@", "\t", "\r"))
    assert unguard(guard(text)) == text


@seeded
@given(
    st.lists(st.tuples(AWKWARD, LABELS), min_size=1, max_size=6), st.sampled_from(["csv", "jsonl", "parquet"])
)
def test_an_export_reads_back_unchanged(table, kind):
    frame = pd.DataFrame(table, columns=["text", "label"]).assign(pair=None).reset_index(names="row")
    dataset = load(File(f"out.{kind}", table_bytes(frame, kind)))
    assert list(zip(dataset.frame["text"], dataset.frame["label"], strict=True)) == table
    assert list(dataset.frame) == ["text", "pair", "label", "votes"]
    assert not dataset.is_pair


@seeded
@given(
    st.lists(st.tuples(AWKWARD.map(lambda t: t.replace("\r\n", "\n")), LABELS), min_size=1, max_size=6),
    st.sampled_from(",;|\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(table, delimiter, encoding, quoting):
    content = written([("text", "label"), *table], delimiter=delimiter, quoting=quoting)
    assert rows(content.encode(encoding)) == table


@seeded
@given(st.lists(st.tuples(st.text('ab "', max_size=5), LABELS), min_size=1, max_size=6))
def test_an_unquoted_tsv_has_a_row_for_each_line(table):
    read = rows("text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in table))
    assert [(t.replace('"', ""), x) for t, x in read] == [(t.replace('"', ""), x) for t, x in table]


PIECES = [
    b"text",
    b"label",
    b",",
    b"\t",
    b"\n",
    b"\r",
    b'"',
    b"{",
    b"}",
    b"[",
    b"]",
    b":",
    b"1",
    b" ",
    b"\xff",
    b"\0",
]


@seeded
@given(
    st.sampled_from([b"", b"text,label\n", b"text\n", b'{"text":', b"PAR1", b"PK\x03\x04", b"\x1f\x8b"]),
    st.lists(st.sampled_from(PIECES), max_size=12),
    st.sampled_from(["a.csv", "a.tsv", "a.json", "a.jsonl"]),
)
def test_any_bytes_give_rows_or_a_message_about_the_file(opening, pieces, name):
    try:
        assert rows(opening + b"".join(pieces), name)
    except DataError as error:
        assert name in str(error)
