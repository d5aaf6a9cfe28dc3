"""Word Mover's Distance: how far the words of one document must travel to become another.

distance    two documents -> a number
transport   the exact solver
bounds      cheaper values that are never above the exact one
index       exact search in a collection
knn         classifying by the nearest documents
"""

from wmd.bounds import capacity_bound, centroid_bound, price_bound, relaxed_bound
from wmd.distance import centroid_distance, relaxed_distance, word_movers_distance
from wmd.index import DocumentIndex
from wmd.support.bags import STOP_WORDS
from wmd.support.comparison import Comparison, compare
from wmd.support.plots import plot_costs, plot_flows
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
