"""The exercises, in teaching order. The layers' own source gives the task and the right answer."""

from functools import partial
from typing import Any

from common import layers
from common.exercises.cases import Case, Exercise

Large = partial(
    Case, about="inputs near 1,000 (can exp overflow?)", check="large inputs", scale=1000
)
Masked = partial(Case, about="a mask", check="padding")
Ignored = partial(Case, about="some targets at ignore_label", check="padding")
Padded = partial(Case, about="lengths", check="padding")
LEADING = "two leading axes"
SMOOTHED = "label smoothing"

AVERAGE = "Which targets count, and is the loss their sum or their mean?"
SOFTMAX_AXIS = "Along which axis must the weights sum to 1?"
LOOP = "Does each step get the state that the step before it left?"
PADDING = "With `lengths`, hs is zero at the padding, and the state passes it unchanged."
HEADS = "Wq:6D,6D bq:6D Wk:6D,6D bk:6D Wv:6D,6D bv:6D Wo:6D,6D bo:6D query:N,T,6D"
HALVES: dict[str, Any] = {
    "rightward": lambda sizes: layers.TimeRNN.create(sizes["D"], sizes["H"], 0),
    "leftward": lambda sizes: layers.TimeRNN.create(sizes["D"], sizes["H"], 1, reverse=True),
}


def _cell(k: int, suffix: str = "") -> str:
    return f"Wx{suffix}:D,{k}H Wh{suffix}:H,{k}H b{suffix}:{k}H "


def _activation(layer: type, hint: str = "Compare each term with the equation.") -> Exercise:
    return Exercise(layer, hint, Case("x:N,V"), Case("x:N,T,V", LEADING))


def _over_time(layer: type, k: int) -> Exercise:
    return Exercise(
        layer,
        LOOP,
        Case(_cell(k) + "xs:N,T,D"),
        Padded(_cell(k) + "xs:N,T,D lengths:N"),
        Case(_cell(k) + "xs:N,T,D", check="decoding", stateful=True),
        note=f"The state starts at zero or, if `stateful`, as the last call left it.\n{PADDING}",
    )


def _attention(layer: type, shapes: str) -> Exercise:
    large, masked = Large(shapes), Masked(f"{shapes} mask:N,S")
    note = "In the mask, True means that the position may be attended to."
    return Exercise(layer, SOFTMAX_AXIS, Case(shapes), masked, large, note=note)


def _positions(layer: type, weights: str = "") -> Exercise:
    return Exercise(
        layer,
        "Which position does each row of x have, and which column holds what?",
        Case(f"{weights} x:N,T,D"),
        Case(f"{weights} x:N,T,D", check="decoding"),
        Case(f"{weights} x:N,T,D", "start=3", start=3),
    )


_EXERCISES = [
    _activation(layers.ReLU),
    _activation(layers.Sigmoid),
    _activation(layers.Tanh),
    Exercise(
        layers.MatMul,
        "Is it a matrix product?",
        Case("W:D,M x:N,D"),
        Case("W:D,M x:N,T,D", LEADING),
    ),
    Exercise(
        layers.Affine,
        "Is every term of the equation there?",
        Case("W:D,M b:M x:N,D"),
        Case("W:D,M b:M x:N,T,D", LEADING),
    ),
    Exercise(
        layers.Softmax,
        SOFTMAX_AXIS,
        Case("x:N,V"),
        Case("x:N,T,V", LEADING),
        Large("x:N,V"),
    ),
    Exercise(
        layers.SoftmaxWithLoss,
        AVERAGE,
        Case("x:N,V t:N"),
        Case("x:N,T,V t:N,T", LEADING),
        Case("x:N,V t:N,V", "probabilities as targets", "soft targets"),
        Case("x:N,V t:N", SMOOTHED, "soft targets", smoothing=0.2),
        Ignored("x:N,T,V t:N,T"),
        Large("x:N,V t:N"),
    ),
    Exercise(
        layers.SigmoidWithLoss,
        AVERAGE,
        Case("x:N t:N"),
        Case("x:N,T t:N,T", "two axes"),
        Ignored("x:N,T t:N,T"),
        Large("x:N,T t:N,T"),
    ),
    Exercise(
        layers.Embedding,
        "Each id picks one row.",
        Case("W:V,D idx:N"),
        Case("W:V,D idx:N,T", LEADING),
    ),
    Exercise(
        layers.Dropout,
        "What share is dropped, and how does the mean stay as it was? Draw a new mask each time.",
        Case("x:20N,20D", dropout_ratio=0.3, rng=0),
        Case("x:N,D", "train_flg=False", "evaluation", dropout_ratio=0.3, rng=0, train_flg=False),
        Case("x:N,D", "self.training off", "evaluation", dropout_ratio=0.3, rng=0, training=False),
        note="Draw the mask from `self.rng`. `eval()` sets `self.training` to False.",
    ),
    Exercise(
        layers.RNN, "Is every term of the equation there?", Case(_cell(1) + "x:N,D h_prev:N,H")
    ),
    _over_time(layers.TimeRNN, 1),
    Exercise(
        layers.LSTM,
        "In which order do the gates stand, and which activation function has each?",
        Case(_cell(4) + "x:N,D h_prev:N,H c_prev:N,H"),
        note="forward returns h, c. backward gets their gradients, dh_next and dc_next.",
    ),
    _over_time(layers.TimeLSTM, 4),
    Exercise(
        layers.GRU,
        "Where does r act, and which of h_prev and g does z weigh?",
        Case(_cell(3) + "x:N,D h_prev:N,H"),
    ),
    _over_time(layers.TimeGRU, 3),
    Exercise(
        layers.Bidirectional,
        "Which half comes first, and along which axis?",
        Case("xs:N,T,D", **HALVES),
        Padded("xs:N,T,D lengths:N", **HALVES),
    ),
    Exercise(
        layers.TimeBiLSTM,
        "Does hs[:, t] belong to xs[:, t] in both halves?",
        Case(_cell(4, "1") + _cell(4, "2") + "xs:N,T,D"),
        Padded(_cell(4, "1") + _cell(4, "2") + "xs:N,T,D lengths:N"),
        note=f"Both states start at zero. {PADDING}",
    ),
    Exercise(
        layers.AffineSoftmaxLoss,
        AVERAGE,
        Case("W:H,V b:V h:N,T,H t:N,T"),
        Case("W:H,V b:V h:N,H t:N", SMOOTHED, "soft targets", smoothing=0.2),
        Ignored("W:H,V b:V h:N,T,H t:N,T"),
        Large("W:H,V b:V h:N,H t:N"),
    ),
    Exercise(layers.WeightSum, "Over which axis does the sum run?", Case("hs:N,S,H a:N,S")),
    _attention(layers.AttentionWeight, "hs:N,S,H h:N,H"),
    _attention(layers.Attention, "hs:N,S,H h:N,H"),
    _attention(layers.TimeAttention, "hs_enc:N,S,H hs_dec:N,T,H"),
    _attention(layers.AdditiveAttention, "Wk:M,A Wq:H,A v:A hs:N,S,M h:N,H"),
    Exercise(
        layers.ScaledDotProductAttention,
        f"Are the scores scaled, and by which size? {SOFTMAX_AXIS}",
        Case("Q:N,T,D K:N,S,D V:N,S,M"),
        Case("Q:N,H,T,D K:N,H,S,D V:N,H,S,M", LEADING),
        Masked("Q:N,T,D K:N,S,D V:N,S,M mask:N,1,S"),
        Large("Q:N,T,D K:N,S,D V:N,S,M"),
        Case("Q:N,T,D K:N,T,D V:N,T,M", check="decoding"),
    ),
    Exercise(
        layers.MultiHeadAttention,
        "Which columns belong to one head, and which axes swap places?",
        Case(HEADS, num_heads=2),
        Case(f"{HEADS} key:N,S,6D", "a key", num_heads=3),
        Case(f"{HEADS} key:N,S,6D value:N,S,6D", "a key and a value", num_heads=2),
        Masked(f"{HEADS} mask:N,1,1,T", num_heads=2),
        Case(HEADS, check="decoding", num_heads=2),
        note="This exercise leaves `past` out.",
    ),
    _positions(layers.NoPositions),
    _positions(layers.PositionalEncoding),
    _positions(layers.LearntPositions, "P:3T,D"),
    Exercise(
        layers.LayerNorm,
        "Over which axis are the mean and variance taken, and where does eps stand?",
        Case("gamma:D beta:D x:N,D"),
        Case("gamma:D beta:D x:N,T,D", f"{LEADING} and eps=0.1", eps=0.1),
    ),
    _activation(layers.GELU),
    Exercise(
        layers.FeedForward,
        "In which order do the parts run?",
        Case("W1:D,H b1:H W2:H,D b2:D x:N,T,D"),
    ),
]
EXERCISES = {exercise.name: exercise for exercise in _EXERCISES}


def find_exercise(name: str) -> Exercise:
    """The exercise of this name, in any case."""
    for exercise in _EXERCISES:
        if exercise.name.lower() == str(name).lower():
            return exercise
    raise ValueError(f"there is no exercise named {name!r}; choose from {', '.join(EXERCISES)}")
