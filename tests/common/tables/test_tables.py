"""Tables as people save them give the clean table's rows, or a message that names the cause."""

import csv
import gzip
import io
import random
import unicodedata
from pathlib import Path

import pytest

from common.tables import read_labelled, read_pairs, read_parallel
from tests.common.files import write

TEXTS = [
    "A fine film, truly",
    "정말 재미있다",
    'He said "never"',
    "Dull; long",
    "Go",
    "시간이 아깝다",
]
LABELS = ["pos", "pos", "neg", "neg", "pos", "neg"]
ROWS = list(zip(TEXTS, LABELS))
PAIRS = [
    ("Go.", "가."),
    ("Hi, Tom.", "안녕, 톰."),
    ('Say "yes".', '"네"라고 해.'),
    ("Run!", "뛰어!"),
]


def table(rows, delimiter=",", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    return text.getvalue()


def labelled(text, **options):
    return list(zip(*read_labelled(write(text), **options)))


@pytest.mark.parametrize("delimiter", "\t,;|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "top",
    [
        [],
        [("text", "label")],
        [(" TEXT ", "Label")],
        [("리뷰", "감성")],
        [("v1", "v2")],
        [("reviewText", "Sentiment_Label")],
        [("Film reviews",), ("text", "label")],
        [("Film reviews", ""), ("", ""), ("text", "label")],
        [("Reviews", "March 2024"), ("text", "label")],
        [("Reviews",), ("Exported", "2024-03-01"), ("By", "Kim"), (), ("Opinion", "label")],
        [("Film reviews",), ()],
    ],
)
def test_delimiters_quotes_headers_and_titles(delimiter, quoting, top):
    assert labelled(table(top + ROWS, delimiter, quoting)) == ROWS
    assert labelled(table([row[::-1] for row in top + ROWS], delimiter, quoting)) == ROWS


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", "\n,\n \n"),
        lambda text: text.replace("\n", ",,\n"),
        lambda text: text.replace(",pos", " ,  pos "),
        lambda text: text.replace(",pos", ",POS", 1).replace(",neg", ",Neg.", 1),
        lambda text: text.replace(",pos", ",ｐｏｓ", 1),
        lambda text: text.rstrip(),
        lambda text: "\ufeff" + text,
        lambda text: "sep=,\n" + text,
        lambda text: text + "Total,6\n",
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_ways_of_saving(change):
    assert labelled(change(table([("text", "label"), *ROWS]))) == ROWS


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_other_encodings_name_the_flag_and_work_with_it(encoding):
    path = write(table(ROWS), "내 자료/영화 평.csv", encoding)
    with pytest.raises(ValueError, match="영화 평.csv .*--encoding"):
        read_labelled(path)
    assert read_labelled(path, encoding) == (TEXTS, LABELS)


def test_gzipped_table():
    Path("data.csv.gz").write_bytes(gzip.compress(table(ROWS).encode()))
    assert read_labelled("data.csv.gz") == (TEXTS, LABELS)


@pytest.mark.parametrize("delimiter", "\t,;")
def test_whatever_the_csv_module_writes_comes_back(delimiter):
    rng = random.Random(0)
    signs = ["a", "한", " ", ",", ";", '"', '""', "'", "\\", "\n"]
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL) * 40:
        texts = ["".join(rng.choices(signs, k=rng.randint(1, 8))).strip() or "a" for _ in range(16)]
        pairs = list(zip(texts[::2], texts[1::2]))
        path = write(table([("source", "target"), *pairs], delimiter, quoting))
        assert read_pairs(path) == pairs


def test_stray_quotes_between_tabs_are_text():
    texts = ['"Great film', "plain", 'a 12" record"', '"Hi," he said', '"Hi."', '"a""b"', '"']
    rows = [(text, "01"[i % 2]) for i, text in enumerate(texts)]
    assert labelled("".join(f"{text}\t{label}\n" for text, label in rows)) == rows
    assert labelled("".join(f"{label}\t{text}\n" for text, label in rows)) == rows


def test_a_stray_quote_does_not_swallow_the_next_rows():
    text = 'text,label\n"Great film,pos\nplain,neg\n"a, b",pos\n'
    assert labelled(text) == [('"Great film', "pos"), ("plain", "neg"), ("a, b", "pos")]


@pytest.mark.parametrize(
    "rows, first",
    [
        ('"Say "hi" now","Dis salut"', ('"Say "hi" now"', "Dis salut")),
        ('"Hi" he said,"Salut, dit-il"', ('"Hi" he said', "Salut, dit-il")),
        ('hello,"bonjour\nmon ami, Tom" ', ("hello", "bonjour\nmon ami, Tom")),
        ('"he said ""a"" , ok" , bon', ('he said "a" , ok', "bon")),
    ],
)
def test_a_stray_mark_or_a_space_changes_no_other_cell(rows, first):
    assert read_pairs(write(f"source,target\n{rows}\nyes,oui\n")) == [first, ("yes", "oui")]


def test_two_strays_that_make_valid_csv_are_pointed_out(capsys):
    assert len(labelled('text,label\n"Great,pos\na 12",neg\ngood,pos\nbad,neg\n')) == 3
    assert "line 2: quote marks join" in capsys.readouterr().err


def test_a_tab_inside_quotes_and_a_very_long_cell():
    rows = [("a\tb", "pos"), ("word, " * 50_000 + "end", "neg"), ("c", "pos")]
    assert labelled(table(rows, "\t")) == rows


@pytest.mark.parametrize(
    "text",
    [
        "1 a fine , warm film\n0 dull\n1 3 cheers ; go\n",
        "My reviews\n1 a fine , warm film\n\n0\xa0dull\n1 3 cheers ; go\n",
        "__label__1 a fine , warm film\n__label__0 dull\n__label__1 3 cheers ; go\n",
        '"1"\t a fine , warm film \n"0"\t dull\n"1"\t3 cheers ; go\n',
        "+1\ta fine , warm film\n0.00e+00\tdull\n1.0\t3 cheers ; go\n",
    ],
)
def test_label_first_forms(text):
    assert labelled(text) == [("a fine , warm film", "1"), ("dull", "0"), ("3 cheers ; go", "1")]


def test_a_label_or_text_that_starts_with_a_number():
    text = "5 stars,Loved every minute\n1 star,Hated it all\n5 stars,Superb acting\n"
    assert [label for _, label in labelled(text)] == ["5 stars", "1 star", "5 stars"]
    assert labelled("1 , a fine film\n0 , dull\n") == [("a fine film", "1"), ("dull", "0")]
    assert labelled("10 of 10\tpos\n2 dull hours\tneg\n")[1] == ("2 dull hours", "neg")


@pytest.mark.parametrize("header", [[], [("", "when", "Opinion", "lang", "Verdict", "")]])
def test_extra_columns(header):
    rows = [(i, f"2024-03-0{i + 1}", text, "ko", label, "") for i, (text, label) in enumerate(ROWS)]
    assert labelled(table(header + rows)) == ROWS


def test_labels_that_take_turns_or_are_sorted():
    for labels in (["a", "b"] * 750, ["a"] * 1200 + ["b"] * 300):
        rows = [(i, f"text number {i}", label) for i, label in enumerate(labels)]
        assert read_labelled(write(table(rows)))[1] == labels


def test_texts_that_are_shorter_than_their_labels():
    rows = [("good", "positive"), ("bad", "negative"), ("fun", "positive")]
    assert labelled(table(rows)) == rows
    with pytest.raises(ValueError, match="--label-column"):
        labelled(table(rows[:2]))


def test_a_text_column_with_a_label_word_in_its_name():
    rows = [(f"text {i}", "01"[i % 2]) for i in range(30)]
    assert labelled(table([("SentimentText", "y"), *rows])) == rows


def test_a_label_that_sounds_like_a_column_name_is_data():
    rows = [("why", "question"), ("nice one", "comment"), ("how come", "question")]
    assert labelled(table(rows)) == rows


def test_a_header_with_unknown_names_is_announced(capsys):
    assert labelled("Opinion,Stars\ngood fun,5\nbad,1\n") == [("good fun", "5"), ("bad", "1")]
    assert "took line 1 as the header" in capsys.readouterr().err
    assert labelled(table([("Opinion", "Verdict"), *ROWS * 4])) == ROWS * 4


def test_ambiguous_columns_name_the_flag_that_settles_them():
    rows = [(f"title {i}", text, label, i % 2) for i, (text, label) in enumerate(ROWS)]
    text = table([("Headline", "Story", "Mood", "Stars"), *rows])
    with pytest.raises(ValueError, match=r"--label-column .*3 \('Mood'\)"):
        labelled(text)
    with pytest.raises(ValueError, match="--text-column"):
        labelled(text, label_column="mood")
    assert labelled(text, text_column="STORY", label_column="mood") == ROWS
    assert labelled(text, text_column=2, label_column="3") == ROWS


def test_every_skipped_row_is_counted_with_its_line(capsys):
    text = 'Title\ntext,label\n"two\nlines",pos\n,neg\nno label\nx,#N/A\ntext,label\n\nbad,neg\n'
    assert labelled(text) == [("two\nlines", "pos"), ("bad", "neg")]
    notices = capsys.readouterr().err
    assert "1 row above the table (line 1)" in notices
    assert "1 row repeating the header (line 8)" in notices
    assert "3 rows with an empty text or label (lines 5, 6, 7)" in notices


def test_a_clean_table_needs_no_notice_and_a_lone_label_gets_one(capsys):
    labelled(table([("text", "label"), *ROWS]))
    assert not capsys.readouterr().err
    assert labelled(table([*ROWS, ("So so", "psoitive")]))[-1] == ("So so", "psoitive")
    assert "line 7: no other row has the label 'psoitive'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows"),
        ("text,label\n", {}, "no rows"),
        ("just some text\nmore, of it\nand more\n", {}, "needs two columns"),
        ('{"text": "a", "label": 1}\n{"text": "b", "label": 0}\n', {}, "is JSON"),
        ("text,label\ngood,pos\nlong, dull,neg\n", {}, "line 3: 3 cells in a table of 2"),
        ("id,text,label,note\n1,,pos,a b\n2,,neg,c d\n", {}, "empty text or label"),
        ("id,text\n1,good\n2,bad\n", {}, "--label-column"),
        (table((f"text {i}", f"Text {i}") for i in range(30)), {}, "--label-column"),
        (table(ROWS), {"text_column": 3}, "--text-column 3: .* no such column"),
        (table(ROWS), {"text_column": 0}, "no such column"),
        (table(ROWS), {"label_column": "mood"}, "--label-column mood"),
        (table(ROWS), {"text_column": 1, "label_column": 1}, "same column"),
        ("text,text,label\na,b,c\n", {"text_column": "text"}, "more than one"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(ValueError, match=message) as error:
        labelled(text, **options)
    assert "\n" not in str(error.value)


def test_a_folder_for_each_class(capsys):
    write("one\r\ntwo\r\n", "news/Sport/b.txt")
    write("three", "news/Sport/2024/a.txt")
    write("넷", unicodedata.normalize("NFD", "news/정치/c.txt"))
    for name in ("Sport/.DS_Store", "Sport/Thumbs.db", "__MACOSX/Sport/b.txt"):
        write("\0", f"news/{name}")
    write("about", "news/README")
    write(" \n", "news/Sport/empty.txt")
    assert read_labelled("news") == (["three", "one\ntwo", "넷"], ["sport", "sport", "정치"])
    assert "skipped 2 " in capsys.readouterr().err
    with pytest.raises(ValueError, match="one subfolder"):
        read_labelled("news/Sport/2024")


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize(
    "rows",
    [
        PAIRS,
        [("English", "Korean"), *PAIRS],
        [("Phrases",), (), ("영어", "한국어"), *PAIRS],
        [("Target", "SOURCE"), *[pair[::-1] for pair in PAIRS]],
        [(*pair, f"CC-BY 2.0 (France) Attribution: #{i}") for i, pair in enumerate(PAIRS)],
        [(i, source, 10 + i, target) for i, (source, target) in enumerate(PAIRS)],
        [("en", "ko", "source"), *[(*pair, f"page {i}") for i, pair in enumerate(PAIRS)]],
    ],
)
def test_pairs(rows, delimiter):
    assert read_pairs(write(table(rows, delimiter))) == PAIRS


def test_a_word_list_keeps_rows_that_sound_like_a_header():
    pairs = [
        ("no", "아니"),
        ("cat", "고양이"),
        ("dog", "개"),
        ("question", "질문"),
        ("total", "합계"),
    ]
    assert read_pairs(write(table(pairs))) == pairs


def test_numbers_can_be_a_side():
    assert read_pairs(write("16+75,91\n2+2,4\n")) == [("16+75", "91"), ("2+2", "4")]


def test_the_direction_is_announced_and_can_be_chosen(capsys):
    path = write(table([("English", "Korean"), *PAIRS]))
    read_pairs(path)
    assert "from 'English' to 'Korean'" in capsys.readouterr().err
    backwards = [pair[::-1] for pair in PAIRS]
    assert (
        read_pairs(path, source_column="korean") == read_pairs(path, target_column=1) == backwards
    )


def test_a_column_called_source():
    assert read_pairs(write("source,target,comment\n1+1,2,so easy\n2+2,4,hard\n"))[0] == (
        "1+1",
        "2",
    )
    with pytest.raises(ValueError, match="--source-column"):
        read_pairs(write("sentence,translation,source\nGo.,가.,a.org\nRun!,뛰어!,b.org\n"))


def test_three_languages_need_flags():
    path = write("en,de,ko\nGo.,Geh.,가.\nRun!,Lauf!,뛰어!\n")
    with pytest.raises(ValueError, match="--source-column"):
        read_pairs(path)
    with pytest.raises(ValueError, match="--target-column"):
        read_pairs(path, source_column="en")
    with pytest.raises(ValueError, match="same column"):
        read_pairs(path, source_column="en", target_column=1)
    assert read_pairs(path, source_column="en", target_column="ko")[1] == ("Run!", "뛰어!")


def test_parallel_files_stay_in_step(capsys):
    source = write("a\u2028b\r\n\r\n\r\nc \r\n\r\n", "source.txt")
    target = write("가\n나\n\n다", "target.txt")
    assert read_parallel(source, target) == [("a\u2028b", "가"), ("c", "다")]
    assert "2 rows with an empty side (lines 2, 3)" in capsys.readouterr().err


def test_parallel_files_of_unequal_length():
    with pytest.raises(ValueError, match="has 3 lines but target.txt has 2"):
        read_parallel(write("a\nb\nc\n"), write("가\n나\n", "target.txt"))
