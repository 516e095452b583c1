"""Iterator maps: indices as splits and fusions of loop variables, detected in the cases in which TVM detects them."""
