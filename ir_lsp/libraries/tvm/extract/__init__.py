"""Generates `api.tsv` by importing each release of TVM. No other package imports this one."""
