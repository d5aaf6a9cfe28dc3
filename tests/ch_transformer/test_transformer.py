import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ch_transformer.blocks import DecoderBlock, EncoderBlock
from ch_transformer.gpt import GPTBlock
from ch_transformer.support.pronoun_resolver import PronounResolver
from ch_transformer.transformer import Transformer
from common.core.gradients import remove_duplicate
from common.core.sharing import distinct
from common.gradcheck import check_gradients
from common.layers import causal_mask, padding_mask
from common.optimizer import SGD
from common.trainer import Trainer
from tests.ch_transformer import naive
from tests.ch_transformer.tiny import padded_batch, tiny_model

ORDERS = pytest.mark.parametrize("norm_first", [False, True])


def design(norm_first):
    return 4, 2, 5, 0.0, 0.0, norm_first, 0, np.float64


def dense_grads(model):
    model.backward()
    return [np.array(grad) for grad in remove_duplicate(model.params, model.grads)[1]]


@ORDERS
def test_block_gradients(norm_first):
    x, memory = np.random.default_rng(0).standard_normal((2, 2, 3, 4))
    mask = padding_mask([3, 1], 3)
    assert check_gradients(EncoderBlock(*design(norm_first)), x, mask=mask).ok
    block = DecoderBlock(*design(norm_first))
    assert check_gradients(block, x, memory, self_mask=causal_mask(3), source_mask=mask).ok


@pytest.mark.parametrize(
    "options",
    [
        {"norm_first": True, "dropout": 0.2, "inner_dropout": 0.2},
        {"target_vocab_size": None, "depth": 1},
        {"tied": False, "smoothing": 0.0, "depth": 1},
    ],
)
@pytest.mark.sweep
def test_model_gradients_with_padding(options):
    report = check_gradients(tiny_model(**options), *padded_batch())
    assert report.ok, report


def test_pronoun_resolver_gradients():
    xs = np.random.default_rng(0).integers(7, size=(2, 11))
    assert check_gradients(PronounResolver(7, 4, 2, 0), xs, xs[:, 1]).ok


@ORDERS
def test_an_encoder_block_follows_the_figure(norm_first):
    block = EncoderBlock(*design(norm_first))
    x = y = np.random.default_rng(0).standard_normal((2, 3, 4))
    for part in block.self_attention, block.feed_forward:
        f, norm = part.f.forward, part.norm.forward
        y = y + f(norm(y)) if norm_first else norm(y + f(y))
    assert_allclose(block.forward(x), y)


@ORDERS
@pytest.mark.parametrize("options", [{}, {"tied": False}, {"target_vocab_size": None}])
def test_scores_and_loss_equal_the_papers_equations_in_loops(norm_first, options):
    model, batch = tiny_model(norm_first=norm_first, **options), padded_batch()
    scores, losses = model.predict(*batch[:3]), []
    for ours, source, target, S, T in zip(scores, *batch):
        expected = naive.scores(model, source[:S], target[: T - 1], 2, norm_first)
        assert_allclose(ours[: T - 1], expected, atol=1e-12)
        log_y = expected - np.log(np.exp(expected).sum(axis=1, keepdims=True))
        losses += [-0.9 * row[t] - 0.1 * row.mean() for row, t in zip(log_y, target[1:T])]
    assert model.forward(*batch) == pytest.approx(np.mean(losses))
    assert model.output.count == len(losses)


def test_a_gpt_block_takes_a_prompt_and_then_single_steps_and_can_start_as_the_identity():
    block, past = GPTBlock(4, 2, 5, 0.0, 0, np.float64), {}
    x = np.random.default_rng(0).standard_normal((2, 6, 4))
    parts = [(0, 4), (4, 5), (5, 6)]
    steps = [block.forward(x[:, a:b], causal_mask(b - a, a), past) for a, b in parts]
    assert_allclose(np.concatenate(steps, axis=1), block.forward(x, causal_mask(6)))
    block.start_as_identity()
    assert_array_equal(block.forward(x, causal_mask(6)), x)


def test_predict_has_dropout_off():
    xs, ts, *_ = padded_batch()
    assert_array_equal(tiny_model(dropout=0.5).predict(xs, ts), tiny_model().predict(xs, ts))


def test_tying_shares_memory_and_blocks_share_nothing():
    def tables(**options):
        model = tiny_model(**options)
        return len(model.params) - len(distinct(model.params))

    assert (tables(tied=False), tables(), tables(target_vocab_size=None)) == (0, 1, 2)


def test_a_later_target_never_changes_an_earlier_output():
    model, (xs, ts, lengths, _) = tiny_model(), padded_batch()
    changed = np.concatenate([ts[:, :3], (ts[:, 3:] + 1) % 9], axis=1)
    before, after = model.predict(xs, ts, lengths), model.predict(xs, changed, lengths)
    assert_array_equal(before[:, :3], after[:, :3])
    assert abs(before - after)[:, 3].max() > 0.01


@ORDERS
def test_padding_changes_neither_loss_nor_gradients(norm_first):
    model, (xs, ts, x_lengths, t_lengths) = tiny_model(norm_first=norm_first), padded_batch()
    loss, grads = model.forward(xs, ts, x_lengths, t_lengths), dense_grads(model)
    for n, share in enumerate((t_lengths - 1) / (t_lengths - 1).sum()):
        loss -= share * model.forward(xs[n : n + 1, : x_lengths[n]], ts[n : n + 1, : t_lengths[n]])
        grads = [total - share * alone for total, alone in zip(grads, dense_grads(model))]
    assert max(abs(loss), *(abs(grad).max() for grad in grads)) < 1e-12


@ORDERS
def test_cached_steps_give_the_scores_of_a_full_pass(norm_first):
    model, (xs, ts, lengths, _) = tiny_model(norm_first=norm_first), padded_batch()
    expected, state = model.predict(xs, ts, lengths), model.start(xs, lengths)
    for t in range(ts.shape[1]):
        model.step(state, ts[:, 0])  # a state can be stepped twice
        scores, state = model.step(state, ts[:, t])
        assert_allclose(scores, expected[:, t], atol=1e-12)
    assert_allclose(state["alignment"].sum(axis=-1), np.ones((3, 2, 2)))  # (N, blocks, heads)


@pytest.mark.thorough
def test_the_papers_base_model_builds_and_its_loss_falls():
    model = Transformer(9, dropout=0.0, rng=0)
    assert 44_000_000 < sum(param.size for param in distinct(model.params)) < 44_300_000
    trainer = Trainer(model, SGD(0.0005))
    losses = [trainer.step(padded_batch()) for _ in range(3)]
    assert losses[0] > losses[1] > losses[2]


def test_generate_takes_the_best_score_of_each_full_pass():
    model, xs = tiny_model(dropout=0.3), padded_batch()[0]
    ids = model.generate(xs[:1], start_id=2, sample_size=4)
    assert ids == model.predict(xs[:1], np.array([[2, *ids[:-1]]]))[0].argmax(axis=1).tolist()
    with pytest.raises(ValueError, match="Transformer.generate takes one input, got 3"):
        model.generate(xs, 2, 4)
