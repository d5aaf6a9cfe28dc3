"""Recurrent networks: tagging, sentiment, language models and sequence to sequence."""
