"""Where sentences end. A point is the hard case, since it also ends "Dr.", "z.B." and "3."."""

import re

from common.tokenizer.units import HANGUL, UNSPACED

# These stand before something, and so never end a sentence.
_TITLE = re.compile(
    r"mrs?|ms|dr|prof|st|mt|rev|gen|sen|gov|capt|lt|sgt|vs|cf|e\.g|i\.e|approx|fig"
    r"|hr|fr|nr|ca|bzw|vgl|ggf|evtl|inkl|sog|z\.b|d\.h|u\.a|mme|mlle|sra"
)
# These may end one: an initial, U.S., and other abbreviations.
_SHORT_FORM = re.compile(
    r"[a-zа-я]|(\w{1,2}\.)+\w{1,2}"
    r"|etc|inc|ltd|co|corp|jr|sr|dept|ave|vol|usw|str|mio|mrd|jan|feb|aug|sept?|o[ck]t|nov|de[cz]"
)
# So may a German ordinal number, which opens the text, follows an article, or is part of a date.
_ARTICLE = r"[aiu]m|vom|zu[mr]|beim|ins|bis|und|d(e[mnrs]|ie|as)|(\w?ein|ihr|unser|jed|dies)\w*"
_ORDINAL = re.compile(rf"(^|\b({_ARTICLE}|\d+\.) )\d{{1,3}}$")
_MONTH = re.compile("januar|februar|märz|april|mai|ju[nl]i|august|oktober|(sept|nov|dez)ember")
# Frequent first words of a sentence.
_STARTER = re.compile(
    "I|An?|The|He|She|It|We|You|They|This|That|There|What|Who|Why|How|But|And|Then|My|His|Her"
    "|Ich|Du|Er|Sie|Es|Wir|Ihr|Der|Die|Das|Eine?|Was|Wer|Wie|Aber|Und|Dann|Meine?"
    "|Je|Tu|Ils?|Elle|Nous|Vous|Les?|La|Une?"
)
_END = re.compile(
    rf"""
    (?<![.!?…]) (?P<sign> [.!?…।؟]+ ) (?P<closing> ["'”’“»«)\]]* ) \s+
    (?= [^\w\s]{{0,3}} (?P<next> \w+ ) )  # the next word, perhaps after an opening quote
    | [。！？]+ (?! [。！？」』”）] ) \s*
    # With the space left out: 뛴다.여자가 and runs.The
    | (?<=[{HANGUL}{UNSPACED}]{{2}}) (?: \. | [!?]+ ) (?= [{HANGUL}{UNSPACED}] )
    | (?<=[a-zäöüßé]{{3}}) [.!?] (?= (?:{_STARTER.pattern}) \s )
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
    if sign is None:  # the pattern has left no doubt
        return True
    if end["closing"] or sign.endswith(("..", "…")):  # "Go!" he said. Well... yes.
        return following[0].isupper()
    if sign != ".":
        return True
    before = end.string[max(0, end.start() - 30) : end.start()]
    word = re.split(r"[^\w.]", before)[-1].lower()
    if _TITLE.fullmatch(word):
        return False
    is_date = word.isdigit() and _MONTH.fullmatch(following.lower())
    if _SHORT_FORM.fullmatch(word) or _ORDINAL.search(before.lower()) or is_date:
        initial = len(following) == 1 and end.string.startswith(".", end.end("next"))
        return bool(_STARTER.fullmatch(following)) and not initial
    if following[0].isdigit():  # No. 5, 2024. 3. 1.
        return not (word.isdigit() or word in ("no", "art", "pp"))
    # Before a small letter it is an abbreviation that is not listed, if capitals are used at all.
    small = following[0].islower() and not _STARTER.fullmatch(following.capitalize())
    return not (small and has_capitals and 0 < len(word) <= 4)
