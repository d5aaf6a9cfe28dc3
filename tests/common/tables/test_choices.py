"""A column is chosen by what it holds, and what stays ambiguous is refused."""

import random

import pytest

from common.tables import read_labelled, read_pairs, read_parallel
from tests.common.files import write
from tests.common.tables.test_tables import PAIRS, ROWS, labelled, table

WORDS = ["fine", "dull", "film", "plot", "long", "warm", "cast", "slow", "score", "ending"]
COLUMNS = {
    "prose": lambda rng, i: " ".join(rng.choices(WORDS, k=5)),
    "other prose": lambda rng, i: " ".join(rng.choices(WORDS, k=7)),
    "chinese": lambda rng, i: "".join(rng.choices("这部电影很好看不太长", k=8)),
    "class": lambda rng, i: "ab"[i % 2],
    "code": lambda rng, i: str(i % 3),
    "stars": lambda rng, i: str(i % 5 + 1),
    "number": lambda rng, i: str(rng.randrange(90, 110)),
    "id": lambda rng, i: f"r{i}",
    "date": lambda rng, i: f"2024-03-{i % 3 + 1:02}",
    "written date": lambda rng, i: f"March {i % 28 + 1}, 2024",
    "korean date": lambda rng, i: f"2024년 3월 {i % 28 + 1}일",
    "age": lambda rng, i: f"{i} days ago",
    "many classes": lambda rng, i: f"c{i * 3 // 4}",
    "counted": lambda rng, i: f"{i}개",
    "url": lambda rng, i: f"https://example.org/{i}",
    "split": lambda rng, i: ("train", "train", "test")[i % 3],
    "remark": lambda rng, i: ("needs a check", "looks fine")[i % 2],
    "language": lambda rng, i: "en",
    "nothing": lambda rng, i: "",
}


def file_of(header, kinds, count):
    """A table with these kinds of column, and its columns."""
    rng = random.Random(0)
    rows = [[COLUMNS[kind](rng, i) for kind in kinds.split(",")] for i in range(count)]
    return write(table([header.split(","), *rows])), [list(column) for column in zip(*rows)]


@pytest.mark.parametrize("count", [8, 60])
@pytest.mark.parametrize(
    ("header", "kinds", "text", "label"),
    [
        ("headline,text_length,label", "prose,number,class", 0, 2),
        ("headline,text_length,category", "prose,number,class", 0, 2),
        ("review_date,opinion,label", "written date,prose,class", 1, 2),
        ("review_date,opinion,verdict", "date,prose,class", 1, 2),
        ("headline,review_date,label", "prose,age,class", 0, 2),
        ("text,label", "prose,many classes", 0, 1),
        ("title,comment_count,label", "prose,number,class", 0, 2),
        ("리뷰 작성일,한줄평,감성", "korean date,prose,class", 1, 2),
        ("리뷰작성일,한줄평,감성", "korean date,prose,class", 1, 2),
        ("댓글 수,제목,분류", "counted,prose,class", 1, 2),
        ("text,headline,label", "number,prose,class", 1, 2),
        ("document,story,label", "id,chinese,class", 1, 2),
        ("review,story,label", "url,prose,class", 1, 2),
        ("story,text,label", "prose,url,class", 0, 2),
        ("comment,story,label", "nothing,prose,class", 1, 2),
        ("review_title,review_body,label", "prose,other prose,class", 1, 2),
        ("text,category_id,split", "prose,code,split", 0, 1),
        ("text,genre_id,part", "prose,code,split", 0, 1),
        ("text,label,y", "prose,split,code", 0, 2),
        ("text,label_id", "prose,code", 0, 1),
        ("review_id,text,classId", "id,prose,code", 1, 2),
        ("review,rating,label", "prose,stars,class", 0, 2),
        ("review,shop,sentiment", "prose,code,class", 0, 2),
        ("text,label,shop", "prose,language,code", 0, 1),
        ("0,1", "prose,class", 0, 1),
        (",0,1", "id,code,prose", 2, 1),
    ],
)
def test_content_outweighs_a_name(header, kinds, text, label, count):
    path, columns = file_of(header, kinds, count)
    assert read_labelled(path) == (columns[text], columns[label])


@pytest.mark.parametrize("count", [8, 60])
@pytest.mark.parametrize(
    ("header", "kinds", "message"),
    [
        ("review,rating,category", "prose,stars,class", r"--label-column from 2 \('rating'\), 3 "),
        ("리뷰,평점,상품 카테고리", "prose,stars,class", "--label-column .*평점.*상품 카테고리"),
        ("review,recommended,category", "prose,code,class", "--label-column"),
        ("review,stars,sentiment", "prose,stars,class", "--label-column"),
        ("review,verdict,product_class", "prose,class,code", "--label-column"),
        ("text,stance,target", "prose,class,code", "--label-column"),
        ("text,label_source,mood", "prose,code,class", "--label-column"),
        ("id,text,split", "id,prose,split", "--label-column"),
        ("review_title,story,label", "prose,other prose,class", "--text-column"),
        ("headline,comment,label", "prose,remark,class", "--text-column"),
        ("text,label", "number,class", "--text-column"),
    ],
)
def test_two_readings_are_refused(header, kinds, message, count):
    with pytest.raises(ValueError, match=message):
        read_labelled(file_of(header, kinds, count)[0])


@pytest.mark.parametrize(
    ("header", "kinds", "source", "target"),
    [
        ("0,1", "prose,chinese", 0, 1),
        ("prompt,response", "prose,chinese", 0, 1),
        ("response,prompt", "prose,chinese", 1, 0),
        ("영문,국문", "prose,chinese", 0, 1),
        ("英文,中文", "prose,chinese", 0, 1),
        ("user,assistant", "prose,chinese", 0, 1),
        ("source_length,left,right", "number,prose,chinese", 1, 2),
        ("source,target,sentence1,sentence2", "language,language,prose,chinese", 2, 3),
        ("source,sentence,translation", "class,prose,chinese", 1, 2),
        ("question_id,question,answer,why", "number,prose,stars,other prose", 1, 2),
        ("text_en,text_zh,split", "prose,chinese,split", 0, 1),
    ],
)
def test_the_sides_of_a_pair(header, kinds, source, target):
    path, columns = file_of(header, kinds, 60)
    assert read_pairs(path) == list(zip(columns[source], columns[target]))


def test_a_quoted_cell_may_be_longer_than_the_sample():
    rows = [("\n".join(f"{n} a line" for n in range(700)), "ab"[i % 2]) for i in range(4)]
    texts, labels = read_labelled(write(table([("text", "label"), *rows])))
    assert list(zip(texts, labels)) == rows


def test_the_fasttext_prefix_is_no_part_of_a_label():
    assert read_labelled(write("__label__a\tfine film\n__label__b\tdull one\n" * 3))[1][0] == "a"


def test_numbers_that_happen_to_be_0_and_1_are_data():
    assert read_pairs(write("0,1\n1,2\n2,3\n"))[0] == ("0", "1")


def test_the_chosen_columns_are_printed(capsys):
    read_labelled(write(table([("Mood", "Review"), *[row[::-1] for row in ROWS]])), verbose=True)
    read_pairs(write(table(PAIRS)), verbose=True)
    assert capsys.readouterr().out.splitlines() == [
        "data.txt: the text is column 2 ('Review') and the label is column 1 ('Mood').",
        "data.txt: the source is column 1 ('Go.') and the target is column 2 ('가.').",
    ]


@pytest.mark.parametrize(
    "classes",
    [["1", "1,000", "10", "10,000"], ["1", "1.000", "1.5", "1.10"], ["null", "n/a", "nan", "none"]],
)
def test_different_labels_stay_different(classes):
    rows = [(f"text {i}", label) for i, label in enumerate(classes * 3)]
    assert labelled(table([("text", "label"), *rows])) == rows


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("header", ["label,text", "source,target"])
def test_rows_that_stray_quotes_join_are_pointed_out(header, delimiter, capsys):
    text = f'{header}\na,ok\na,"Great screen\nb,dim\n\na,fine\nb,it is 15"\nb,bad\n'
    (read_labelled if "label" in header else read_pairs)(write(text.replace(",", delimiter)))
    assert "line 3: quote marks join" in capsys.readouterr().err


@pytest.mark.parametrize("order", [1, -1])
def test_numbered_lines_inside_quoted_cells_are_not_labels(order, capsys):
    rows = [(f"1 cheap\n2 fast\n3 light\n4 model {i}", "ab"[i % 2]) for i in range(6)]
    assert labelled(table(row[::order] for row in rows)) == rows
    assert not capsys.readouterr().err


def test_several_labels_in_a_row_are_refused():
    with pytest.raises(ValueError, match="line 2 has several labels; give one label a row"):
        labelled("__label__a fine\n__label__a __label__b so so\n__label__b dull\n")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_a_stray_carriage_return_keeps_parallel_files_in_step(end):
    source = write("red\rwine\nbread\nmilk\nhot tea\n".replace("\n", end), "en.txt")
    target = write("Rotwein\nBrot\nMilch\nwarmer\rTee\n".replace("\n", end), "de.txt")
    pairs = [
        ("red wine", "Rotwein"),
        ("bread", "Brot"),
        ("milk", "Milch"),
        ("hot tea", "warmer Tee"),
    ]
    assert read_parallel(source, target) == pairs
    assert read_parallel(write("red wine\rbread\rmilk\rhot tea\r"), target) == pairs
