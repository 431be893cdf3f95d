"""What a session offers beside commands: files, jobs, ports and snapshots. All pass through `operations`."""
