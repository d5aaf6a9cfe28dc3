"""The lessons' English-Korean sentences: a few set phrases, and a small synthetic grammar.

English puts the verb before its object or place, and Korean after it.
"""

from itertools import product

EXAMPLES = [
    ("I love you", "난 널 사랑해"),  # the order changes
    ("How are you?", "잘 지내?"),  # the length changes
    ("I study at school", "난 학교에서 공부해"),
    ("thank you", "고마워"),
]
SUBJECTS = {"I": "난", "you": "넌", "we": "우린", "they": "그들은", "he": "그는", "she": "그녀는"}
VERBS = {"love": "사랑해", "like": "좋아해", "hate": "싫어해", "know": "알아", "remember": "기억해"}
OBJECTS = {
    "you": "널",
    "music": "음악을",
    "books": "책을",
    "coffee": "커피를",
    "cats": "고양이를",
    "winter": "겨울을",
    "Seoul": "서울을",
}
ACTIVITIES = {"study": "공부해", "work": "일해", "play": "놀아", "eat": "먹어", "sleep": "자"}
PLACES = {"at school": "학교에서", "at home": "집에서", "in the park": "공원에서"}


def synthetic_pairs() -> list[tuple[str, str]]:
    """Every sentence of the grammar with its translation, but for those in `EXAMPLES`."""
    pairs = []
    for verbs, endings in (VERBS, OBJECTS), (ACTIVITIES, PLACES):
        for subject, verb, ending in product(SUBJECTS, verbs, endings):
            form = {"study": "studies"}.get(verb, verb + "s") if subject in ("he", "she") else verb
            korean = f"{SUBJECTS[subject]} {endings[ending]} {verbs[verb]}"
            if subject != ending:
                pairs.append((f"{subject} {form} {ending}", korean))
    return [pair for pair in pairs if pair not in EXAMPLES]
