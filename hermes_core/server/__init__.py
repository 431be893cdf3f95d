"""The gateway: sessions over HTTP, and a web console. Needs the `server` extra."""
