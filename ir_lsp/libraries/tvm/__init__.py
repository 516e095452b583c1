"""The data of Apache TVM: its API table, renames and feature gates, and the detection of its release."""
