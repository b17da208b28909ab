"""The remedies. A new one is a file here with a function `changes`, and one entry in `REMEDIES`.

`changes(problem)` gives the settings to try, or raises `NoRemedy` with the reason why there is none.
"""

# They are applied in this order. Listing them imports no model code.
REMEDIES = ("rows", "ngrams", "vectors", "weights", "labels", "threshold")
