"""Real engines on private sockets, for tests and benchmarks. `scripts/engines/install` provides them."""
