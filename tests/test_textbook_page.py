"""What docs/textbook.md tells the book's readers to do works as it is written."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from ch_rnn.rnnlm import Rnnlm

PAGE = (Path(__file__).parents[1] / "docs" / "textbook.md").read_text("utf-8")
EDITS = re.findall(r"^\| `(.+?)` \| (?:`(.+)`|nothing) \|$", PAGE.split("\n## ")[1], re.M)

# Programs of our own, with each form of import and GPU switch that the book uses.
PROGRAMS = [
    """
import sys
from common import config
# config.GPU = True
from common.util import create_contexts_target, to_cpu, to_gpu
contexts, target = create_contexts_target([0, 1, 2, 3])
if config.GPU:
    contexts, target = to_gpu(contexts), to_gpu(target)
if config.GPU:
    target = to_cpu(target)
result = target.sum()
""",
    """
from common import config
config.GPU = True
from common.np import *  # import numpy as np
def three():
    if not GPU:
        value = np.float32(3)
    else:
        value = np.cuda
    return value
result = three()
""",
    """
from common.config import GPU
from common.layers import *
layer = MatMul(np.ones((1, 2)))
result = 6 * softmax(layer.forward(np.ones((1, 1))))[0, 0] + GPU
""",
    """
from common.time_layers import *
layers = TimeAffine(np.zeros((1, 1)), np.zeros(1)), Softmax()
result = 6 * sigmoid(layers[0].forward(np.ones((1, 1, 1)))).item()
""",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_edits_make_a_program_of_the_books_shape_run(program):
    for old, new in EDITS:
        program = program.replace(old, new)
    exec(program, names := {})
    assert names["result"] == 3


def test_a_pickled_list_of_half_precision_weights_loads():
    rng = np.random.default_rng(0)
    shapes = [(10_000, 100), (100, 400), (100, 400), (400,), (100, 10_000), (10_000,)]
    weights = [rng.random(shape).astype(np.float16) for shape in shapes]
    Path("Rnnlm.pkl").write_bytes(pickle.dumps(weights))
    exec(re.search(r"```py\n(import pickle.*?)```", PAGE, re.S)[1])

    model = Rnnlm()
    model.load_params()
    assert all(map(np.array_equal, model.params, weights))
