"""`hidden` and `bags`, which score by what occurs together, and the index of samples that tells them."""
