"""Checks the regions that a pragma marks as one copy, as TVM's `InjectCopyIntrin` matches them."""
