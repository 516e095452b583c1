"""An incremental, error-tolerant Python parser. It is independent of TVM."""
