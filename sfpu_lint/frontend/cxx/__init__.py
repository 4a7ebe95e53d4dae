"""Runs instantiated C++ at analysis time. Scalars are computed; what a dialect's own types do is up to its `Host`.

Each cursor becomes a Python closure when control first reaches it, so dead code costs nothing.
"""
