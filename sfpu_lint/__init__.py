"""A static analyzer for Tenstorrent's sfpi math kernels."""
