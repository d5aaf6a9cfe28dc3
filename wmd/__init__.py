"""Word Mover's Distance: how far the words of one document must travel to become another.

bags, costs        a document as masses on word vectors, and the cost of moving them
transport, tree    the exact solver
bounds             cheaper values that are never above the exact one
distance           two documents -> a number;  comparison: the same, explained;  plots
index, pruning     exact search in a collection, which `packed` stores
knn, counting      classifying by the nearest documents, and the baselines
flags, synthetic   what the scripts share
"""

from wmd.bags import STOP_WORDS
from wmd.bounds import capacity_bound, centroid_bound, price_bound, relaxed_bound
from wmd.comparison import Comparison, compare
from wmd.distance import centroid_distance, relaxed_distance, word_movers_distance
from wmd.index import DocumentIndex
from wmd.plots import plot_costs, plot_flows
from wmd.transport import Transport, solve_transport

__all__ = [
    "STOP_WORDS",
    "Comparison",
    "DocumentIndex",
    "Transport",
    "capacity_bound",
    "centroid_bound",
    "centroid_distance",
    "compare",
    "plot_costs",
    "plot_flows",
    "price_bound",
    "relaxed_bound",
    "relaxed_distance",
    "solve_transport",
    "word_movers_distance",
]
