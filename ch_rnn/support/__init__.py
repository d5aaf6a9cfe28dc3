"""What the scripts of this chapter lean on: flags, recipes, toy data and reports."""
