"""`Subwords.merge` for a very long word, such as a strand of DNA.

The plain method reads the whole word again for each merge. Here a heap says where to look.
"""

from collections.abc import Mapping
from heapq import heappop, heappush


def merge_long(word: str, ranks: Mapping[tuple[str, str], int]) -> list[str]:
    """The same pieces, in time that is about proportional to the word's length."""
    pieces = [*word, "", ""]  # each stands at its first character's place, and "" fills the rest
    heap: list[tuple[int, int]] = []

    def rank_at(i: int) -> int | None:
        return ranks.get((pieces[i], pieces[i + len(pieces[i])]))

    def offer(i: int) -> None:
        if (rank := rank_at(i)) is not None:
            heappush(heap, (rank, i))

    for i in range(len(word)):
        offer(i)
    while heap:
        rank, places = heap[0][0], []
        while heap and heap[0][0] == rank:
            places.append(heappop(heap)[1])
        for i in places:
            if rank_at(i) == rank:  # else another merge has taken one of the two
                right = i + len(pieces[i])
                pieces[i], pieces[right] = pieces[i] + pieces[right], ""
                offer(i)
                offer(next((left for left in reversed(range(i)) if pieces[left]), i))
    return list(filter(None, pieces))
