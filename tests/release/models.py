"""Every model on a seeded batch, and classes of one's own, as release 0.2.0 documented them."""

from functools import partial

import numpy as np

from ch03_word2vec.block_models import BlockCBOW, BlockSkipGram
from ch03_word2vec.cbow import CBOW
from ch03_word2vec.simple_cbow import SimpleCBOW
from ch03_word2vec.simple_skip_gram import SimpleSkipGram
from ch03_word2vec.skip_gram import SkipGram
from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_attention.train_attention import AttentionTranslator
from ch_rnn.classifier import Classifier
from ch_rnn.labeller import Labeller
from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.reader import Reader
from ch_rnn.rnnlm import BetterRnnlm, LanguageModel, Rnnlm, SimpleRnnlm
from ch_rnn.seq2seq import Seq2seq
from ch_rnn.tagger import Tagger
from ch_rnn.text_model import TextModel
from ch_transformer.gpt import GPT
from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.transformer import Transformer
from ch_transformer.translator import TransformerTranslator
from common.core.gradients import remove_duplicate
from common.core.tree import named_params
from common.layers import GELU, LearntPositions, MultiHeadAttention, NoPositions
from tests.ch_transformer.variants import RotaryAttention, Scale, TurnedInput
from tests.common.own_layers import DelayedRNN, GeneralAttention, PeepholeLSTM

V, N, T = 9, 4, 5
_rng = np.random.default_rng(0)
XS, TS = _rng.integers(V, size=(2, N, T))
FEATURES, BAND = _rng.integers(V, size=(N, T, 3)), _rng.random((N, T, T))
LENGTHS, T_LENGTHS = np.array([3, 5, 1, 4]), np.array([4, 2, 5, 5])
PAIRS = XS, TS, LENGTHS, T_LENGTHS
WINDOWS = XS[:, :2], TS[:, 0]
ONE_HOT = tuple(np.eye(V)[ids] for ids in WINDOWS)
NOISE = {"dropout": 0.2, "smoothing": 0.1}


def labeller(kind, cell, both_ways, *options, rng, dtype):
    return kind(Reader(V, 3, 4, cell, both_ways, 0.2, 0.2, rng, dtype, True), V, 0.2, *options, rng)


# Each takes `rng` and `dtype`.
MODELS = {
    "SimpleCBOW": (partial(SimpleCBOW, V, 3), ONE_HOT),
    "SimpleSkipGram": (partial(SimpleSkipGram, V, 3), ONE_HOT),
    "CBOW": (partial(CBOW, V, 3, 1, XS.ravel()), WINDOWS),
    "SkipGram": (partial(SkipGram, V, 3, 1, XS.ravel()), WINDOWS),
    "BlockCBOW": (partial(BlockCBOW, V, 4), (XS, XS, BAND, TS)),
    "BlockSkipGram": (partial(BlockSkipGram, V, 4), (XS, XS, BAND, TS)),
    "Tagger": (partial(labeller, Tagger, "lstm", True), (FEATURES, TS, LENGTHS)),
    "Classifier": (partial(labeller, Classifier, "gru", True, "last"), (XS, TS[:, 0], LENGTHS)),
    "Classifier max": (
        partial(labeller, Classifier, "lstm", False, "max"),
        (FEATURES, TS[:, 0], LENGTHS),
    ),
    "SimpleRnnlm": (partial(SimpleRnnlm, V, 3, 4), (XS, TS)),
    "Rnnlm": (partial(Rnnlm, V, 3, 4), (XS, TS)),
    "BetterRnnlm": (partial(BetterRnnlm, V, 4, 4), (XS, TS)),
    "LanguageModel": (partial(LanguageModel, V, 3, 4, 2, "gru", 0.2), (XS, TS)),
    "LanguageModel own": (partial(LanguageModel, V, 4, 4, 2, DelayedRNN, tied=True), (XS, TS)),
    "Seq2seq": (partial(Seq2seq, V, 3, 4, teacher_forcing=0.5, **NOISE), PAIRS),
    "PeekySeq2seq": (partial(PeekySeq2seq, V, 3, 4, **NOISE), PAIRS),
    "AttentionSeq2seq": (partial(AttentionSeq2seq, V, 3, 4, **NOISE), PAIRS),
    "AttentionSeq2seq own": (
        partial(AttentionSeq2seq, V, 3, 4, cell=PeepholeLSTM, attention=GeneralAttention),
        PAIRS,
    ),
    "BahdanauSeq2seq": (partial(BahdanauSeq2seq, V, 3, 4, **NOISE), PAIRS),
    "BahdanauSeq2seq none": (partial(BahdanauSeq2seq, V, 3, 4, attention=False), PAIRS),
    "BahdanauSeq2seq gru": (partial(BahdanauSeq2seq, V, 3, 4, cell="gru"), PAIRS),
    "BahdanauSeq2seq own": (
        partial(BahdanauSeq2seq, V, 3, 4, cell=PeepholeLSTM, attention=GeneralAttention),
        PAIRS,
    ),
    "Transformer": (partial(Transformer, V, 4, 2, 3, 2, 2, inner_dropout=0.1), PAIRS),
    "Transformer untied": (
        partial(Transformer, V, 4, 2, 3, 1, 1, norm_first=True, tied=False),
        PAIRS,
    ),
    "Transformer own": (
        partial(Transformer, V, 4, 2, 3, 1, 1, dropout=0, norm=Scale, attention=TurnedInput),
        PAIRS,
    ),
    "GPT": (partial(GPT, V, 4, 2, 2, T, dropout=0.2), (XS, TS)),
    "GPT own": (
        partial(GPT, V, 4, 2, 1, T, norm=Scale, attention=RotaryAttention, positions=NoPositions),
        (XS, TS),
    ),
}


def loss_and_gradients(name, weights=None):
    """The model's weights, its loss and its gradients, as arrays by name."""
    build, batch = MODELS[name]
    model, rng = build(rng=np.random.default_rng(0), dtype=np.float64), np.random.default_rng(1)
    params = named_params(model)
    for key, W in params.items():  # biases and gains must not stay at 0 and 1
        W[...] = weights[key] if weights else W + 0.2 * rng.standard_normal(W.shape)
    loss = model.forward(*batch)
    model.backward()
    grads = remove_duplicate(model.params, model.grads)[1]
    return {"loss": loss, **params, **{f"d {k}": np.asarray(g) for k, g in zip(params, grads)}}


class Norm(Scale):
    @classmethod
    def create(cls, D):
        return cls(gamma=np.ones(D, np.float32))


class Doubled(MultiHeadAttention):
    """A `forward` of its own, which knows of no cache."""

    def forward(self, x, mask=None):
        return 2 * super().forward(x, mask=mask)

    def backward(self, dout):
        return super().backward(2 * dout)


def replace_layers(model):
    model.encoder.blocks[0].feed_forward.norm = Norm.create(8)
    model.decoder.blocks[0].feed_forward.f.activation = GELU()


TEXTS = ["I love you", "traffic is not fine", "the dogs near"]
OWN = {"norm": Norm, "attention": Doubled, "positions": LearntPositions}


def translations(kind, *classes, **options):
    def answer(folder):
        translator = kind.load(folder, *classes, **options)
        return [result.text for beam in (1, 3) for result in translator.translate(TEXTS, beam)]

    return answer


def samples(kind, *classes):
    return lambda folder: [kind.load(folder, *classes).write(text, 20, rng=0) for text in TEXTS]


# What the stored models with classes of one's own answer, by folder.
ANSWERS = {
    "own-classifier": lambda folder: Labeller.load(folder, PeepholeLSTM).predict(TEXTS),
    "own-language": samples(TextModel, DelayedRNN),
    "own-gpt": samples(GPTWriter, Norm, Doubled),
    "own-dot": translations(AttentionTranslator, GeneralAttention),
    "own-additive": translations(AttentionTranslator, PeepholeLSTM, GeneralAttention),
    "own-transformer": translations(TransformerTranslator, Norm, Doubled),
    "edited-transformer": translations(TransformerTranslator, edit=replace_layers),
}
