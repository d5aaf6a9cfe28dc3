"""The choice of a unit of text, and the sentence splitter."""

import unicodedata

import pytest

from common.tokenizer import choose_unit, lacks_spaces, split_sentences

ENGLISH, KOREAN, CHINESE = (
    "The film was long and dull.",
    "영화가 정말 재미있었다.",
    "我喜欢这部电影。",
)


@pytest.mark.parametrize(
    ("texts", "of_two", "of_three"),
    [
        ([ENGLISH, "Привет, как дела?", "हिन्दी एक भाषा है"], "words", "words"),
        ([KOREAN], "characters", "subwords"),
        ([unicodedata.normalize("NFD", KOREAN)], "characters", "subwords"),
        (["iPhone 15 Pro 배터리가 good"], "characters", "subwords"),
        ([CHINESE], "characters", "subwords"),
        (["はい、そうです。"], "characters", "subwords"),
        (["ผมชอบหนังเรื่องนี้มาก ขอบคุณครับ"], "characters", "subwords"),
        (["我 喜欢 这部 电影 。"], "words", "words"),
        ([ENGLISH] * 9 + [KOREAN], "words", "words"),
        ([ENGLISH] * 5000 + [CHINESE] * 5000, "characters", "subwords"),
        ((ENGLISH + "\n") * 5000 + (KOREAN + "\n") * 9000, "characters", "subwords"),
        (["16+75", "ACGTTGCA"], "characters", "characters"),
        ([], "words", "words"),
    ],
    ids=range(13),
)
def test_the_unit_suits_the_text_and_the_job(texts, of_two, of_three):
    unit, line = choose_unit(texts)
    assert unit == of_two and line.startswith(f"Unit: {unit}, since")
    assert choose_unit(texts, ("words", "subwords", "characters"))[0] == of_three


def test_the_users_choice_wins_and_only_usable_units_are_chosen():
    assert choose_unit([KOREAN], given="words") == ("words", "Unit: words, as asked")
    assert choose_unit([KOREAN], given=str.split) == (str.split, "Unit: split, as asked")
    assert choose_unit([ENGLISH], ("characters", "subwords"))[0] == "characters"
    assert lacks_spaces([CHINESE]) and not lacks_spaces([KOREAN, ENGLISH])


@pytest.mark.parametrize(
    "marked",
    [
        "Ein Hund läuft. |Eine Frau singt.",
        "ein hund läuft. |eine frau singt",
        "Ein hund läuft. |eine frau singt",
        "ein hund läuft . |eine frau singt .",
        'ein schild mit " stop ! " darauf .',
        "Nimm z.B. Tee, z. B. am 3. Mai. |Oder zzgl. etwas Milch!",
        "Dr. Kim left the U.S. Army at 5 p.m. |He is 30. |She was born in 1990. |Really?! |Yes.",
        "J. A. Smith paid 3.14 at example.org on Sep. 27 for No. 5.",
        '"Go!" he said. |"Why?" |Well... because.',
        "밥 먹었어? |응. |2024. 3. 1. 그날 먹었어.",
        "はい。|「行こう！」と言った。|你好！|再见",
        "",
    ],
)
def test_sentences(marked):
    expected = [sentence.strip() for sentence in marked.split("|") if sentence]
    assert split_sentences(marked.replace("|", "")) == expected


@pytest.mark.parametrize(
    "parts",
    [
        ["He is 20. ", "Tom is 30."],
        ["Ich bin 20. ", "Zwei Hunde laufen."],
        ["Sie feiert ihren 30. Geburtstag. ", "Heute ist Montag, 3. Mai."],
        ["Es kostet 5 Mio. Euro."],
        ["Tom runs. ", "then Mary sits."],
        ["Ein Hund läuft.", "Eine Frau singt."],
        ["개가 뛴다.", "여자가 노래한다."],
        ["犬が走る!", "女が歌う!"],
        ["음...그래요. ", "Open example.org or main.py now."],
    ],
)
def test_sentences_as_people_type_them(parts):
    assert split_sentences("".join(parts)) == [part.strip() for part in parts]
