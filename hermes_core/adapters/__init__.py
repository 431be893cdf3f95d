"""Our sessions inside agent frameworks. Each adapter needs an extra, and nothing else imports it."""
