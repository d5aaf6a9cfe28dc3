from pathlib import Path

import pytest

from ch_transformer.gpt_writer import GPTWriter
from tests.release.record_rmsnorm_0_2_0 import RMSNorm

FOLDER = Path(__file__).parent / "v0_2_0" / "own-rmsnorm"


def test_a_users_rmsnorm_is_never_taken_for_the_librarys():
    writer = GPTWriter.load(FOLDER, RMSNorm)
    assert type(writer.model.norm) is RMSNorm
    assert writer.perplexity("not to be") == pytest.approx(8.72672, rel=1e-4)
    with pytest.raises(ValueError, match=r"load\(folder, RMSNorm\)"):
        GPTWriter.load(FOLDER)
