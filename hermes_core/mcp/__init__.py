"""One session as a Model Context Protocol server. Needs the `mcp` extra."""
