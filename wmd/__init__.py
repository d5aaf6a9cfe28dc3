"""Word Mover's Distance: how far the words of one document must travel to become another.

distance.py  two documents -> a number
bounds.py    cheaper values that are never above the exact one
solver/      the exact solver of the transportation problem
support/     bags of words, costs, search in a collection, classifying, figures
"""

from wmd.bounds import capacity_bound, centroid_bound, price_bound, relaxed_bound
from wmd.distance import centroid_distance, relaxed_distance, word_movers_distance
from wmd.solver.simplex import Transport, solve_transport
from wmd.support.bags import STOP_WORDS
from wmd.support.comparison import Comparison, compare
from wmd.support.index import DocumentIndex
from wmd.support.plots import plot_costs, plot_flows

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
