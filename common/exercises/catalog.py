"""The exercises, in teaching order. The layers' own source gives the task and the right answer."""

from functools import partial
from typing import Any

from common import layers
from common.exercises.cases import Case, Exercise

Large = partial(
    Case,
    about="inputs near 1,000",
    check="large inputs",
    advice="exp can overflow, and log can meet a zero. What may be subtracted from every score?",
    size=1000,
)
Leading = partial(
    Case,
    about="one more leading axis",
    check="leading axes",
    advice="It must take any leading axes, and treat every row alike. Count axes from the end.",
)
Masked = partial(
    Case,
    about="a mask",
    check="padding",
    advice="Is the mask used? Where it is False, the score must give 0 after the softmax.",
)
Ignored = partial(
    Case,
    about="some targets at ignore_label",
    check="padding",
    advice="Those targets must get no loss and no gradient, and must not count in the mean.",
)
Padded = partial(
    Case,
    about="lengths",
    check="padding",
    advice="A step past a row's length must keep the state, give zeros, and get no gradient.",
)
Off = partial(Case, check="evaluation", advice="Then both passes must return what they are given.")
Soft = partial(
    Case,
    check="soft targets",
    advice="Check each term of the formula for t, and use its whole row.",
)
SMOOTHED = "label smoothing"

DERIVATIVE = "Derive dy/dx again. Does your formula need x or y? And is dout multiplied in?"
THROUGH_SOFTMAX = "Each score changes all of its row's softmax, so that backward has two terms."
AVERAGE = "Which targets count, and is the loss their sum or their mean?"
SOFTMAX_AXIS = "Along which axis must the weights sum to 1?"
LOOP = "Does each step get the state that the step before it left?"
STATE = """The state starts at zero or, if `stateful`, as the last call left it.
Marking gives `backward` only dhs."""
PADDING = "With `lengths`, hs is zero at the padding, and the state passes it unchanged."
ROLES = """An input that plays several roles gets the sum of their gradients:

    after forward(query),              return dquery + dkey + dvalue
    after forward(query, key),         return dquery, dkey + dvalue
    after forward(query, key, value),  return dquery, dkey, dvalue

This exercise leaves `past` out."""
GROUPS = "Wq:12D,12D Wk:12D,4D Wv:12D,4D Wo:12D,12D x:N,T,12D"
HEADS = "Wq:6D,6D bq:6D Wk:6D,6D bk:6D Wv:6D,6D bv:6D Wo:6D,6D bo:6D query:N,T,6D"
HALVES: dict[str, Any] = {
    "rightward": lambda sizes: layers.TimeRNN.create(sizes["D"], sizes["H"], 0),
    "leftward": lambda sizes: layers.TimeRNN.create(sizes["D"], sizes["H"], 1, reverse=True),
}


def _cell(k: int, suffix: str = "") -> str:
    return f"Wx{suffix}:D,{k}H Wh{suffix}:H,{k}H b{suffix}:{k}H "


def _activation(layer: type) -> Exercise:
    hint = "Compare each term with the equation."
    return Exercise(layer, hint, Case("x:N,V"), Case("x:N,T,V"), backward_hint=DERIVATIVE)


def _over_time(layer: type, blocks: str) -> Exercise:
    k = len(blocks)
    return Exercise(
        layer,
        LOOP,
        Case(_cell(k) + "xs:N,T,D"),
        Padded(_cell(k) + "xs:N,T,D lengths:N"),
        Case(_cell(k) + "xs:N,T,D", check="decoding", stateful=True),
        backward_hint="What does each step pass back? Do all steps add to the weights' gradients?",
        blocks=blocks,
        note=f"{STATE}\n{PADDING}",
    )


def _attention(layer: type, shapes: str) -> Exercise:
    large, masked = Large(shapes), Masked(f"{shapes} mask:N,S")
    note = "In the mask, True means that the position may be attended to."
    both = "The source states may serve both as keys and as values. " + THROUGH_SOFTMAX
    return Exercise(layer, SOFTMAX_AXIS, Case(shapes), masked, large, backward_hint=both, note=note)


def _positions(layer: type, weights: str = "") -> Exercise:
    return Exercise(
        layer,
        "Which position does each row of x have, and which column holds what?",
        Case(f"{weights} x:N,T,D"),
        Case(f"{weights} x:N,T,D", check="decoding"),
        Case(f"{weights} x:N,T,D", "start=3", advice="x[:, 0] is at position start.", start=3),
    )


_EXERCISES = [
    _activation(layers.ReLU),
    _activation(layers.Sigmoid),
    _activation(layers.Tanh),
    Exercise(
        layers.MatMul,
        "Is it a matrix product?",
        Case("W:D,M x:N,D"),
        Leading("W:D,M x:N,T,D"),
    ),
    Exercise(
        layers.Affine,
        "Is every term of the equation there?",
        Case("W:D,M b:M x:N,D"),
        Leading("W:D,M b:M x:N,T,D"),
    ),
    Exercise(
        layers.Softmax,
        SOFTMAX_AXIS,
        Case("x:N,V"),
        Leading("x:N,T,V"),
        Large("x:N,V"),
        backward_hint=THROUGH_SOFTMAX,
    ),
    Exercise(
        layers.SoftmaxWithLoss,
        AVERAGE,
        Case("x:N,V t:N"),
        Leading("x:N,T,V t:N,T"),
        Soft("x:N,V t:N,V", "probabilities as targets"),
        Soft("x:N,V t:N", SMOOTHED, smoothing=0.2),
        Ignored("x:2N,V t:2N"),
        Large("x:N,V t:N"),
    ),
    Exercise(
        layers.SigmoidWithLoss,
        AVERAGE,
        Case("x:N t:N"),
        Leading("x:N,T t:N,T"),
        Ignored("x:2N t:2N"),
        Large("x:4N t:4N"),
    ),
    Exercise(
        layers.Embedding,
        "Each id picks one row.",
        Case("W:V,D idx:N"),
        Leading("W:V,D idx:N,T"),
        backward_hint="An id that occurs twice must add both of its gradients to its row.",
    ),
    Exercise(
        layers.Dropout,
        "What share is dropped, and how does the mean stay as it was? Draw a new mask each time.",
        Case("x:20N,20D", dropout_ratio=0.3, rng=0),
        Off("x:N,D", "train_flg=False", dropout_ratio=0.3, rng=0, train_flg=False),
        Off("x:N,D", "self.training off", dropout_ratio=0.3, rng=0, training=False),
        backward_hint="backward needs the same mask and the same scale as forward.",
        note="Draw the mask from `self.rng`. `eval()` sets `self.training` to False.",
    ),
    Exercise(
        layers.RNN, "Is every term of the equation there?", Case(_cell(1) + "x:N,D h_prev:N,H")
    ),
    _over_time(layers.TimeRNN, "h"),
    Exercise(
        layers.LSTM,
        "In which order are the gates, and which activation function has each?",
        Case(_cell(4) + "x:N,D h_prev:N,H c_prev:N,H"),
        blocks="fgio",
        note="forward returns h, c. backward gets their gradients, dh_next and dc_next.",
    ),
    _over_time(layers.TimeLSTM, "fgio"),
    Exercise(
        layers.GRU,
        "Where does r act, and which of h_prev and g does z multiply?",
        Case(_cell(3) + "x:N,D h_prev:N,H"),
        blocks="zrg",
    ),
    _over_time(layers.TimeGRU, "zrg"),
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
        Case("W:H,V b:V h:N,H t:N"),
        Leading("W:H,V b:V h:N,T,H t:N,T"),
        Soft("W:H,V b:V h:N,H t:N", SMOOTHED, smoothing=0.2),
        Ignored("W:H,V b:V h:N,H t:N"),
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
        Leading("Q:N,H,T,D K:N,H,S,D V:N,H,S,M"),
        Masked("Q:N,T,D K:N,S,D V:N,S,M mask:N,1,S"),
        Large("Q:N,T,D K:N,S,D V:N,S,M"),
        Case("Q:N,T,D K:N,T,D V:N,T,M", check="decoding", needs="padding"),
        backward_hint=THROUGH_SOFTMAX,
    ),
    Exercise(
        layers.MultiHeadAttention,
        "Are the scores scaled by one head's width? Do the split and the join both swap axes?",
        Case(HEADS, "2 heads", num_heads=2),
        Case(f"{HEADS} key:N,S,6D", "3 heads", num_heads=3),
        Case(f"{HEADS} key:N,S,6D value:N,S,6D", "2 heads", num_heads=2),
        Masked(f"{HEADS} mask:N,1,1,T", num_heads=2),
        Large(HEADS, num_heads=2),
        Case(HEADS, check="decoding", needs="padding", num_heads=2),
        backward_hint="Does each input get the sum over its roles? Does backward have the scale?",
        note=ROLES,
    ),
    _positions(layers.NoPositions),
    _positions(layers.PositionalEncoding),
    _positions(layers.LearntPositions, "P:3T,D"),
    Exercise(
        layers.LayerNorm,
        "Over which axis are the mean and the variance taken, and by what do they divide?",
        Case("gamma:D beta:D x:N,D"),
        Case("gamma:D beta:D x:N,D", "eps=0.1", advice="Where is self.eps added?", eps=0.1),
        Leading("gamma:D beta:D x:N,T,D"),
        backward_hint="dgamma needs xhat. x reaches y directly, and through the mean and variance.",
    ),
    _activation(layers.GELU),
    Exercise(
        layers.FeedForward,
        "In which order do the parts run?",
        Case("W1:D,H b1:H W2:H,D b2:D x:N,T,D"),
    ),
    Exercise(
        layers.RMSNorm,
        "Over which axis is the mean of the squares taken? Nothing is subtracted from x.",
        Case("gamma:D x:N,D"),
        Case("gamma:D x:N,D", "eps=0.1", advice="Where is self.eps added?", eps=0.1),
        Leading("gamma:D x:N,T,D"),
        backward_hint="dgamma needs xhat. x reaches y directly, and through rms.",
    ),
    Exercise(
        layers.RotaryPositions,
        "Which two columns make a pair, and which term has the minus?",
        Case("x:N,T,2D"),
        Case("x:N,T,2D", "start=3", advice="x[:, 0] is at position start.", start=3),
        Case("x:N,T,2D", "base=50", advice="Is self.base used?", base=50.0),
        Leading("x:N,H,T,2D"),
        backward_hint="backward must turn by the same angle, the other way.",
    ),
    Exercise(
        layers.SwiGLU,
        "Which product goes through the sigmoid, and is a itself a factor of the gate?",
        Case("Wg:D,H Wu:D,H Wd:H,D x:N,T,D"),
        backward_hint="a is used twice in the gate, and x is used twice too.",
    ),
    Exercise(
        layers.GroupedQueryAttention,
        "Which head of keys does head i read? Are both Q and K rotated, and V not?",
        Case(GROUPS, "6 heads in 2 groups", num_heads=6),
        Masked(f"{GROUPS} mask:N,1,1,T", num_heads=6),
        Large(GROUPS, num_heads=6),
        backward_hint="A group's keys and values must get the sum of its heads' gradients.",
        note="This exercise leaves the key/value cache out.",
    ),
    Exercise(
        layers.LoRA,
        "Is every term of the equation there?",
        Case("W:D,M A:D,H B:H,M x:N,D"),
        Case("W:D,M A:D,H B:H,M b:M x:N,D", "b and scale=0.5", scale=0.5),
        Leading("W:D,M A:D,H B:H,M x:N,T,D"),
        backward_hint="x reaches y through W and through A. Is the scale in each gradient?",
        frozen=["W"],
    ),
]
EXERCISES = {exercise.name: exercise for exercise in _EXERCISES}


def find_exercise(name: str) -> Exercise:
    """The exercise of this name, in any case."""
    for exercise in _EXERCISES:
        if exercise.name.lower() == str(name).lower():
            return exercise
    raise ValueError(f"there is no exercise named {name!r}; choose from {', '.join(EXERCISES)}")
