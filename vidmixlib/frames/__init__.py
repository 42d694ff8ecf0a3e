"""From decoded frames to small, exposure-proof images: sampling, features, stamps and motion."""
