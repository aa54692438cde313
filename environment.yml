# conda env create -f environment.yml && conda activate amdgpu-ra && amdgpu-ra lab
name: amdgpu-ra
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - anywidget>=0.9
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - matplotlib-base>=3.8
  - nbval>=0.11
  - numpy>=1.26
  - pandas>=2.2
  - pillow>=10.1
  - pygments>=2.17
  - pyyaml>=6.0
  - pip
  - pip:
      - -e .
