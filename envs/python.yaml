# Empty on purpose: under `--sdm conda`, scripts then keep the Python that kitchensink is installed
# in. requirements.txt pins its packages.
channels:
  - conda-forge
dependencies: []
