- id: sfpu-lint
  name: sfpu-lint
  description: Finds the inputs at which Tenstorrent SFPU kernels go wrong.
  # Most commits touch no kernel.
  entry: sfpu-lint check --allow-empty
  language: python
  files: \.(h|hh|hpp|hxx|inl|cuh|c|cc|cpp|cxx|cu)$
  # It uses all cores itself, and merges the architectures' copies of a finding.
  require_serial: true
