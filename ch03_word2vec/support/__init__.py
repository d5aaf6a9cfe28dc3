"""What the chapter's models and scripts lean on: text, batches, flags, scores and figures."""
