"""What the SFPU computes: each operation exactly on arrays of lanes, and soundly on ranges."""
