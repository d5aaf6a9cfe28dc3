"""The exact solver of the transportation problem. WMD can be understood without reading it.

simplex.py     `solve_transport`: it improves a plan until no swap makes it cheaper
tree.py        one such swap
first_plan.py  the plan to start from
sinkhorn.py    a quick guess at the plan and its prices, for the start and for `price_bound`
"""
