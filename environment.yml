# conda env create -f environment.yml && conda activate amdgpu-ra && amdgpu-ra lab
name: amdgpu-ra
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  # The libraries are those of pyproject.toml. conda-forge trails PyPI in builds for this Python.
  - pip:
      - -e .
