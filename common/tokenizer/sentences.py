"""Where sentences end. A point is the hard case, since it also ends "Dr.", "z.B." and "3."."""

import re

# These stand before something, and so never end a sentence.
_TITLE = re.compile(
    r"mrs?|ms|dr|prof|st|mt|rev|gen|sen|gov|capt|lt|sgt|vs|cf|e\.g|i\.e|approx|fig"
    r"|hr|fr|nr|ca|bzw|vgl|ggf|evtl|inkl|sog|z\.b|d\.h|u\.a|mme|mlle|sra"
)
# These may end one: an initial, U.S., an ordinal number, and other abbreviations.
_SHORT_FORM = re.compile(
    r"[a-zа-я]|(\w{1,2}\.)+\w{1,2}|\d{1,3}"
    r"|etc|inc|ltd|co|corp|jr|sr|dept|ave|vol|usw|str|jan|feb|aug|sept?|o[ck]t|nov|de[cz]"
)
# Frequent first words of a sentence.
_STARTER = re.compile(
    "I|An?|The|He|She|It|We|You|They|This|That|There|What|Who|Why|How|But|And|Then|My|His|Her"
    "|Ich|Du|Er|Sie|Es|Wir|Ihr|Der|Die|Das|Eine?|Was|Wer|Wie|Aber|Und|Dann|Meine?"
    "|Je|Tu|Ils?|Elle|Nous|Vous|Les?|La|Une?"
)
_END = re.compile(
    r"""
    (?<![.!?…]) (?P<sign> [.!?…।؟]+ ) (?P<closing> ["'”’“»«)\]]* ) \s+
    (?= [^\w\s]{0,3} (?P<next> \w+ ) )  # the next word, perhaps after an opening quote
    | [。！？]+ (?! [。！？」』”）] ) \s*
    """,
    re.VERBOSE,
)


def split_sentences(text: str) -> list[str]:
    """Cut a text into sentences. Where in doubt, it does not cut.

    "Dr. Kim came on 3. Mai. Did he?"  ->  "Dr. Kim came on 3. Mai.", "Did he?"
    """
    has_capitals = text[1:] != text[1:].lower()
    cuts = [end.end() for end in _END.finditer(text) if _ends_sentence(end, has_capitals)]
    sentences = (text[start:stop].strip() for start, stop in zip([0, *cuts], [*cuts, len(text)]))
    return [sentence for sentence in sentences if sentence]


def _ends_sentence(end: re.Match[str], has_capitals: bool) -> bool:
    sign, following = end["sign"], end["next"]
    if sign is None:  # Chinese and Japanese have signs for nothing else
        return True
    if end["closing"] or sign.endswith(("..", "…")):  # "Go!" he said. Well... yes.
        return following[0].isupper()
    if sign != ".":
        return True
    before = end.string[max(0, end.start() - 30) : end.start()]
    word = re.split(r"[^\w.]", before)[-1].lower()
    if _TITLE.fullmatch(word):
        return False
    if _SHORT_FORM.fullmatch(word):
        initial = len(following) == 1 and end.string.startswith(".", end.end("next"))
        return bool(_STARTER.fullmatch(following)) and not initial
    if following[0].isdigit():  # No. 5, 2024. 3. 1.
        return not (word.isdigit() or word in ("no", "art", "pp"))
    # Before a small letter it is an abbreviation that is not listed, if capitals are used at all.
    return not (following[0].islower() and has_capitals and 0 < len(word) <= 4)
