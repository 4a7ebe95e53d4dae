"""From C++ source to dataflow graphs."""
