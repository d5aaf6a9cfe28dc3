"""The translators' equations for one sentence, a step at a time, sharing no code with them."""

import numpy as np


def softmax(e):
    return np.exp(e) / np.exp(e).sum()


def lstm_step(a, c):
    f, g, i, o = np.split(a, 4)
    c = c / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
    return np.tanh(c) / (1 + np.exp(-o)), c


def run_lstm(xs, Wx, Wh, b, h=None):
    h, c, hs = np.zeros(len(Wh)) if h is None else h, 0, []
    for x in xs:
        h, c = lstm_step(x @ Wx + h @ Wh + b, c)
        hs.append(h)
    return np.array(hs)


def textbook_loss(kind, params, x, t):
    """`params` in the textbook's order; whatever is joined to a vector comes first."""
    E_source, *encoder = params[:4]
    E_target, *decoder, W, b = params[4:]
    hs = run_lstm(E_source[x], *encoder)
    h = hs[-1]
    inputs = [np.r_[h, word] if kind == "peeky" else word for word in E_target[t[:-1]]]
    losses = []
    for state, target in zip(run_lstm(inputs, *decoder, h), t[1:]):
        extra = {"plain": [], "peeky": h, "dot": softmax(hs @ state) @ hs}[kind]
        losses.append(-np.log(softmax(np.r_[extra, state] @ W + b)[target]))
    return np.mean(losses)


def bahdanau_loss(model, x, t):
    encoder, decoder = model.encoder, model.decoder
    (E_source,), (E,) = encoder.words.params, model.words.params
    scale = E.shape[1] ** 0.5
    right = run_lstm(scale * E_source[x], *encoder.lstm.params[:3])
    left = run_lstm(scale * E_source[x[::-1]], *encoder.lstm.params[3:])
    hs, summary = np.c_[right, left[::-1]], np.r_[right[-1], left[-1]]
    Wc, Wx, Wh, b, Wk, Wq, v = decoder.params
    W_bridge, b_bridge = encoder.bridge.params
    W_readout, b_readout, gain, bias = model.readout.params

    h, c, losses = np.tanh(summary @ W_bridge + b_bridge), 0, []
    for word, target in zip(scale * E[t[:-1]], t[1:]):
        a = softmax(np.tanh(hs @ Wk + h @ Wq) @ v)
        context = a @ hs if encoder.attention else summary
        h, c = lstm_step(word @ Wx + context @ Wc + h @ Wh + b, c)
        y = np.r_[h, context, word] @ W_readout + b_readout
        y = gain * (y - y.mean()) / np.sqrt(y.var() + 1e-5) + bias
        losses.append(-np.log(softmax(E @ y + model.output.params[1])[target]))
    return np.mean(losses)
