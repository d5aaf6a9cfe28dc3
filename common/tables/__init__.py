"""The one table reader: labelled texts and sentence pairs, as people save them."""

from common.tables.readers import label_key, read_labelled, read_pairs, read_parallel

__all__ = ["label_key", "read_labelled", "read_pairs", "read_parallel"]
