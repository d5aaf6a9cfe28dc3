from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ch_transformer import learn_gpt, show_gpt
from ch_transformer.gpt import GPT
from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.train_gpt import RECIPES, recipe_by_size, settings_for
from common.batches import window_batches
from common.decoding import beam_search, generate
from common.gradcheck import check_gradients
from common.layers import LayerNorm, MultiHeadAttention, PositionalEncoding

V, D, T = 7, 8, 6
IDS = np.random.default_rng(0).integers(V, size=(2, T + 1))
XS, TS = IDS[:, :-1], IDS[:, 1:]


def tiny(**options):
    """Every weight is random, so that no term can hide behind a zero or a one."""
    rng = np.random.default_rng(0)
    model = GPT(V, D, 2, 2, T, d_ff=5, rng=rng, dtype=np.float64, **options)
    for W in model.params:
        W += 0.3 * rng.standard_normal(W.shape)
    return model


def test_gradients_with_dropout_and_ignored_targets():
    report = check_gradients(tiny(dropout=0.2), XS[:, :4], np.where(TS == 0, -1, TS)[:, :4])
    assert report.ok, report


def test_scores_equal_the_equations_written_out_for_one_position_at_a_time():
    model = tiny()

    def norm(x, layer):
        gamma, beta = layer.params
        return gamma * (x - x.mean()) / np.sqrt(x.var() + 1e-5) + beta

    def affine(x, layer):
        return x @ layer.params[0] + layer.params[1]

    (E,), (P,) = model.embed.params, model.position.params
    xs = [E[token] + P[t] for t, token in enumerate(XS[0])]
    for block in model.blocks:
        f, g = block.attention, block.feed_forward
        hs = np.array([norm(x, block.norm1) for x in xs])
        Q, K, values = (affine(hs, part).reshape(T, 2, 4) for part in (f.query, f.key, f.value))
        for t in range(T):
            a = np.exp((K[: t + 1] * Q[t]).sum(axis=2, keepdims=True) / 2)
            x = xs[t] + affine((a / a.sum(axis=0) * values[: t + 1]).sum(axis=0).ravel(), f.output)
            u = affine(norm(x, block.norm2), g.widen)
            gelu = u / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (u + 0.044715 * u**3)))
            xs[t] = x + affine(gelu, g.narrow)
    assert_allclose(model.predict(XS)[0], [E @ norm(x, model.norm) for x in xs], atol=1e-12)


@pytest.mark.parametrize("prompt", [0, 3])
def test_stepping_with_the_cache_equals_reading_the_whole(prompt):
    model = tiny()
    whole, state = model.predict(XS), model.start(XS[:, :prompt])
    for t in range(prompt, T):
        model.step(state, (XS[:, t] + 1) % V)  # a state can be stepped twice
        scores, state = model.step(state, XS[:, t])
        assert_allclose(scores, whole[:, t], atol=1e-12)


@pytest.mark.parametrize("prompt", [0, 2, 3 * T])
def test_past_its_context_it_reads_at_least_the_last_half(prompt):
    model, ids = tiny(), np.random.default_rng(1).integers(V, size=(1, 5 * T))
    state = model.start(ids[:, :prompt])
    for t in range(prompt, 5 * T):
        scores, state = model.step(state, ids[:, t])
        seen = state["ids"].shape[1]
        assert min(t + 1, T // 2) <= seen <= T
        assert_allclose(scores, model.predict(ids[:, t + 1 - seen : t + 1])[:, -1], atol=1e-12)


def test_the_one_decoder_runs_it_and_ragged_prompts_are_refused():
    model = tiny()
    problem = model, model.start(XS[:, :2]), XS[:, 2], 2 * T, None
    assert [h.ids for h in generate(*problem)] == [h.ids for h in beam_search(*problem, 1)]
    assert [len(h.ids) for h in beam_search(*problem, 3)] == [2 * T] * 2
    with pytest.raises(ValueError, match="one length"):
        model.start(XS, np.array([T, 2]))


def test_an_epoch_reads_each_window_once_from_every_place_in_a_line():
    ids = np.arange(800)
    xs, ts = map(np.vstack, zip(*window_batches(ids, 10, 8, 10)(np.random.default_rng(0))))
    assert ((xs + 1) % 800 == ts).all() and len(set(xs[:, 0])) == 100
    assert len(set(xs.ravel())) > 720 and len(set(xs[:, 0] % 8)) == 8


def test_the_size_suits_the_text_and_the_heads_suit_the_width():
    widths = [RECIPES[recipe_by_size("a" * n, None)].d_model for n in (10**3, 10**5, 10**6)]
    assert widths == sorted(set(widths))
    assert 50 % settings_for(RECIPES["small"], {"d_model": 50}, None).num_heads == 0


@pytest.mark.parametrize("optimizer", [None, "adam"])
def test_adapters_get_a_higher_rate_than_the_weights_would(optimizer):
    recipe, init = RECIPES["fine-tune"], SimpleNamespace(design={}, settings={})
    assert settings_for(recipe, {"rank": 8, "optimizer": optimizer}, init).lr > 10 * recipe.lr


def test_every_position_of_a_new_model_is_trained():
    assert settings_for(RECIPES["small"], {"time_size": 128}, None).context_size == 128
    for sizes in (
        {"context_size": 100_000},
        {"time_size": 2000},
        {"context_size": 16, "time_size": 8},
    ):
        with pytest.raises(ValueError, match="context_size must be within time_size and the limit"):
            learn_gpt("abcd" * 100, verbose=False, **sizes)


def test_a_model_of_your_own_classes_trains_saves_and_loads():
    class Norm(LayerNorm): ...

    class Attention(MultiHeadAttention):
        def forward(self, x, mask=None):
            return super().forward(x, mask=mask)

    classes = {"norm": Norm, "attention": Attention, "positions": PositionalEncoding}
    sizes = {"d_model": 8, "num_layers": 1, "context_size": 4, "batch_size": 4, "epochs": 3}
    writer = learn_gpt("abcd" * 100, rng=0, verbose=False, **sizes, **classes)
    assert isinstance(writer.model.norm, Norm)
    assert writer.history.losses[-1] < writer.history.losses[0]
    writer.save("run")
    assert GPTWriter.load("run", *classes.values()).write(rng=0) == writer.write(rng=0)
    with pytest.raises(ValueError, match="built with Norm"):
        GPTWriter.load("run")


@pytest.mark.thorough
def test_the_tour_of_a_sentence_guesses_a_verb_that_agrees(capsys, tmp_path):
    show_gpt.main(["--seed", "3", "--out", "run"])
    out = capsys.readouterr().out
    last = next(line for line in out.splitlines() if line.split()[:1] == ["5"]).split()
    assert last[2] == "▁tree" and last[3] in ("▁sleep", "▁run", "▁eat", "▁wait")
    assert "a later one is 0:" in out
    assert {path.name for path in tmp_path.glob("run/*.png")} == {"heads.png", "attention.png"}
