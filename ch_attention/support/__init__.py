"""What the models and scripts of this chapter lean on."""
