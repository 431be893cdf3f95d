"""The proxy on the host, which is the only way out of a sandbox under an allowlist."""
