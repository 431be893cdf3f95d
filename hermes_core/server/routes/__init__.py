"""The API, one module for each kind of thing.

What should end when its client leaves goes through `calls`. Any other function that may block is not `async`.
"""
