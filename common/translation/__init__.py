"""The one translation pipeline, shared by the seq2seq, attention and Transformer chapters."""
