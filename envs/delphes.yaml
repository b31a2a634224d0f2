channels:
  - conda-forge
dependencies:
  - delphes=3.5.1
