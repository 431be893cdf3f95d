"""The API, one module for each kind of thing. Functions that may block are not `async`."""
