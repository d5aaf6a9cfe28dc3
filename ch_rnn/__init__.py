"""Recurrent networks: tagging, sentiment, language models and sequence to sequence."""

from ch_rnn import fast as fast  # importing it lists this chapter's shortcuts
from common import lazy_exports

__getattr__ = lazy_exports(
    __name__,
    {
        "learn_classifier": "ch_rnn.train_sentiment",
        "learn_tagger": "ch_rnn.train_pos_tagger",
        "learn_language_model": "ch_rnn.train_language_model",
        "learn_translator": "ch_rnn.train_seq2seq",
    },
)
