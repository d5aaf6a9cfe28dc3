"""The one table reader: labelled texts and sentence pairs, as people save them."""

from common.tables.readers import read_labelled, read_pairs, read_parallel

__all__ = ["read_labelled", "read_pairs", "read_parallel"]
