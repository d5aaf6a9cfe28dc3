"""Four cores on any machine, with or without threadpoolctl."""

import numpy as np
import pytest

from common.fast import cores


class Blas:
    """Stands in for threadpoolctl's controller."""

    def __init__(self, *threads):
        self.threads = threads

    def info(self):
        return [{"num_threads": count} for count in self.threads]

    def limit(self, limits):
        return np.errstate()


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(cores, "blas", lambda: Blas(4))
    monkeypatch.setattr(cores, "usable_cores", lambda: 4)
