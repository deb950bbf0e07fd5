"""The gateway: the HTTP and gRPC API for front ends and bot platforms."""
