"""Runs commands and processes through a vendor's object, which it holds and does not inherit from."""
