"""What the models and scripts of this chapter need: flags, recipes, toy data, file formats."""
