# From the top of a checkout:
#   micromamba create -f environment.yml && micromamba run -n vidmixlib vidmix reproduce
name: vidmixlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - anywidget>=0.9
  - furo>=2024.8
  - imageio>=2.37
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - latex2mathml>=3.77
  - matplotlib-base>=3.9
  - myst-nb>=1.3
  - nbval
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10.1
  - platformdirs>=4.2
  - scipy>=1.14
  - sphinx>=8.1
  - tqdm>=4.66
  - pip
  - pip:
      # This also brings pillow-heif and three wheels: OpenCV, which is far smaller without its GUI; pyFFTW, whose conda
      # package calls itself version 0.0.0; and PyAV, whose conda package is a version that we cannot use.
      - --editable .
      - ziamath>=0.13
