"""What a process needs to serve: HTTP and gRPC, health, metrics, logs and background work."""
