"""Questions about a graph: its values, its ranges, its twins and its equals."""
