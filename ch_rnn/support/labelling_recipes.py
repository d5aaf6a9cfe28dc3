"""The settings of the tagger and the classifier, tuned on each named set's validation data."""

from typing import Any

# fmt: off
TAGGER_RECIPES: dict[str, dict[str, Any]] = {
    "lesson": {
        "features": "tokens", "min_count": 2, "wordvec_size": 16, "hidden_size": 16,
        "cell": "lstm", "bidirectional": False, "dropout": 0.0, "feature_dropout": 0.0,
        "epochs": 10, "batch_size": 32, "lr": 0.02, "weight_decay": 0.05,
    },
    "ud-english-ewt": {
        "features": "spelling", "min_count": 2, "wordvec_size": 64, "hidden_size": 128,
        "cell": "lstm", "bidirectional": True, "dropout": 0.25, "feature_dropout": 0.25,
        "epochs": 10, "batch_size": 32, "lr": 0.008, "weight_decay": 0.05,
    },
    "ud-korean-gsd": {
        "features": "spelling", "min_count": 2, "wordvec_size": 64, "hidden_size": 128,
        "cell": "lstm", "bidirectional": True, "dropout": 0.25, "feature_dropout": 0.25,
        "epochs": 12, "batch_size": 32, "lr": 0.008, "weight_decay": 0.05,
    },
}
CLASSIFIER_RECIPES: dict[str, dict[str, Any]] = {
    "lesson": {
        "features": "tokens", "min_count": 1, "wordvec_size": 16, "hidden_size": 16,
        "cell": "lstm", "bidirectional": False, "dropout": 0.0, "feature_dropout": 0.0,
        "epochs": 8, "batch_size": 32, "lr": 0.02, "weight_decay": 0.1,
        "pool": "last", "balance": True,
    },
    "sst2": {
        "features": "spelling", "min_count": 1, "wordvec_size": 32, "hidden_size": 64,
        "cell": "lstm", "bidirectional": True, "dropout": 0.5, "feature_dropout": 0.4,
        "epochs": 8, "batch_size": 32, "lr": 0.01, "weight_decay": 0.1,
        "pool": "max", "balance": True,
    },
    "nsmc": {
        "features": "pairs", "min_count": 3, "wordvec_size": 32, "hidden_size": 64,
        "cell": "lstm", "bidirectional": True, "dropout": 0.25, "feature_dropout": 0.25,
        "epochs": 4, "batch_size": 64, "lr": 0.005, "weight_decay": 0.1,
        "pool": "max", "balance": True,
    },
}
# fmt: on
