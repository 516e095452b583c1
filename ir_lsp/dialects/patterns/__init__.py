"""The built-ins that record pass pipelines and dataflow patterns for `passes.copy` and `passes.codegen`."""
