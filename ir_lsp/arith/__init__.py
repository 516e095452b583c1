"""Integer expressions: construction, simplification, proofs and counterexamples."""
