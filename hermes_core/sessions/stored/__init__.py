"""What sessions keep on the host, and what outlives a process."""
