"""Backpropagation through time: each step's share of a gradient, vanishing, exploding, clipping.

Going one step back multiplies the gradient by tanh's derivative and by a matrix:

    dh_prev = (dh * (1 - h^2)) Wh^T

A hundred such factors make it vanish or explode. Inputs and weights here are random.
"""

import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from common.core.arrays import Array
from common.core.gradients import clip_grads
from common.layers import LSTM, RNN, TimeRNN
from common.output.plotting import new_figure, plot_curves
from common.output.printing import format_table
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.runs import Run

N, D, H = 16, 16, 64
MAX_NORM = 5.0
MAX_STEPS = 500  # much further, and the squares of the gradients leave float64's range


def rnn_weights(gain: float, rng: np.random.Generator) -> list[Array]:
    """Wx, Wh and b. Wh is a rotation times `gain`: it stretches every vector by just that much."""
    Wx, Wh, b = RNN.create(D, H, rng, np.float64).params
    return [Wx, gain * np.linalg.qr(Wh)[0], b]


def lstm_weights(forget_bias: float, rng: np.random.Generator) -> list[Array]:
    """Wx, Wh and b, with forget gates that start near sigmoid(forget_bias)."""
    Wx, Wh, b = LSTM.create(D, H, rng, np.float64).params
    b[:H] = forget_bias
    return [Wx, Wh, b]


def unroll_rnn(weights: list[Array], xs: Array, dh: Array) -> tuple[list[Array], list[float]]:
    """Each step's share of dWh, and the size of the gradient at its state, last step first."""
    steps = [RNN(*weights) for _ in range(xs.shape[1])]  # many steps, one set of weights
    h = np.zeros((N, H))
    for t, step in enumerate(steps):
        h = step.forward(xs[:, t], h)
    sizes = []
    for step in reversed(steps):
        sizes.append(size(dh))
        _, dh = step.backward(dh)
    return [step.grads[1] for step in reversed(steps)], sizes


def unroll_lstm(weights: list[Array], xs: Array, dh: Array) -> list[float]:
    """The size of the gradient at each step's h and c together, last step first."""
    steps = [LSTM(*weights) for _ in range(xs.shape[1])]
    h = c = dc = np.zeros((N, H))
    for t, step in enumerate(steps):
        h, c = step.forward(xs[:, t], h, c)
    sizes = []
    for step in reversed(steps):
        sizes.append(size(dh, dc))
        _, dh, dc = step.backward(dh, dc)
    return sizes


def weight_gradients(weights: list[Array], xs: Array, dh: Array) -> list[Array]:
    """dWx, dWh and db from the whole-sequence layer, for a gradient dh at the last state."""
    Wx, Wh, b = weights
    layer = TimeRNN(Wx, Wh, b)
    layer.forward(xs)
    layer.backward(None, dh)
    return layer.grads


def size(*arrays: Array) -> float:
    """The Euclidean norm of all the numbers together."""
    return float(np.linalg.norm(np.concatenate([array.ravel() for array in arrays])))


def fate(sizes: list[float]) -> str:
    """What became of a gradient of size 1."""
    return "vanishes" if sizes[-1] < 1e-3 else "explodes" if sizes[-1] > 1e3 else "lasts"


def show_shares(xs: Array, dh: Array, rng: np.random.Generator) -> list[float]:
    """Check that the steps' shares add up to the gradient. Returns their sizes, in time order."""
    weights = rnn_weights(1.0, rng)
    shares = unroll_rnn(weights, xs, dh)[0][::-1]
    sizes, dWh = [size(share) for share in shares], weight_gradients(weights, xs, dh)[1]
    print(f"1. Every step uses Wh, so dWh is a sum. With the loss at step {len(shares)}:\n")
    print(format_table([("size of its share", *sizes)], ["step", *range(1, len(sizes) + 1)]))
    print(f"\nThe shares' sum differs from TimeRNN's dWh by {size(sum(shares) - dWh):.0e}.")
    print("Step 1 has no share, because the state before it is zero.")
    return sizes


def show_flow(xs: Array, dh: Array, rng: np.random.Generator) -> dict[str, list[float]]:
    """Follow the gradient back through each kind of cell. Returns its size at every step."""
    flows = {f"RNN, gain {g}": unroll_rnn(rnn_weights(g, rng), xs, dh)[1] for g in (0.8, 1.2, 4)}
    for bias in (0, 4):
        flows[f"LSTM, forget bias {bias}"] = unroll_lstm(lstm_weights(bias, rng), xs, dh)
    marks = sorted({0, xs.shape[1] // 10, xs.shape[1] // 2, xs.shape[1] - 1})
    rows = [(name, *(f"{sizes[back]:.1e}" for back in marks)) for name, sizes in flows.items()]
    print("\n2. The size of the gradient as it travels back:\n")
    print(format_table(rows, ["steps back", *map(str, marks)]))
    print(f"\nWith gain 1.2 the RNN's gradient {fate(flows['RNN, gain 1.2'])}: ", end="")
    print("tanh's derivative, at most 1, is a factor too.")
    print(f"With forget bias 4 the LSTM's {fate(flows['LSTM, forget bias 4'])}: ", end="")
    print("its memory is multiplied by the forget gate alone.")
    return flows


def show_clipping(xs: Array, dh: Array, rng: np.random.Generator) -> dict[str, tuple[Array, Array]]:
    """Clip the weights' gradient at rising gains. Returns curves of its size against the gain."""
    gains, rows = np.linspace(0.5, 4, 8), []
    for gain in gains:
        grads = weight_gradients(rnn_weights(gain, rng), xs, dh)
        clipped = [grad.copy() for grad in grads]
        clip_grads(clipped, MAX_NORM)
        before, after = size(*grads), size(*clipped)
        cosine = sum(map(np.vdot, grads, clipped)) / (before * after)
        rows.append((before, after, cosine))
    table = [(f"{gain:g}", f"{before:.1e}", *rest) for gain, (before, *rest) in zip(gains, rows)]
    print(
        f"\n3. Clipping the RNN's gradient at {MAX_NORM:g} caps its size and keeps its direction:\n"
    )
    print(format_table(table, ["gain", "size", "clipped", "cosine"]))
    print("\nIt treats exploding. It cannot bring back a share that has vanished.")
    raw, capped, _ = np.array(rows).T
    return {"unclipped": (gains, raw), "clipped": (gains, capped)}


def main(argv: list[str] | None = None) -> None:
    """Run the three experiments and draw them."""
    parser = script_parser(__doc__, "python ch_rnn/show_gradient_flow.py --steps 50", reads=False)
    parser.add_argument("--steps", type=positive_int, default=100, help="length of the sequences")
    args = parser.parse_args(argv)
    if args.steps > MAX_STEPS:
        parser.error(f"--steps is at most {MAX_STEPS}, beyond which the gradients overflow")
    rng = np.random.default_rng(args.seed)
    with Run(args, __file__) as run:
        xs, dh = rng.standard_normal((N, args.steps, D)), rng.standard_normal((N, H))
        dh /= size(dh)  # the loss sends a gradient of size 1 to the last state

        shares = show_shares(xs[:, :8], dh, rng)
        flows = show_flow(xs, dh, rng)
        clipping = show_clipping(xs, dh, rng)

        figure, (left, right) = new_figure(1, 2, size=(9.6, 3.8))
        left.bar(range(1, len(shares) + 1), shares)
        left.set(title="Each step's share of dWh", xlabel="step", ylabel="size of the share")
        plot_curves(clipping, "Clipping", "gain of Wh", "size of the gradient", True, right)
        run.save_figure(figure, "shares_and_clipping")
        curves = {name: (np.arange(len(sizes)), sizes) for name, sizes in flows.items()}
        title = "Vanishing and exploding"
        figure = plot_curves(curves, title, "steps back", "size of the gradient", log_y=True)
        run.save_figure(figure, "gradient_flow")
        run.finish(gradient_at_first_step={name: sizes[-1] for name, sizes in flows.items()})


if __name__ == "__main__":
    run_script(main)
