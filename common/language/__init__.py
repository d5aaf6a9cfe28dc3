"""The language models' text pipeline, which the LSTM and GPT share."""
