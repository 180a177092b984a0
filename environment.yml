# micromamba create -f environment.yml, from the top of the checkout
name: clustlife
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - bokeh >=3.8
  - h5netcdf
  - h5py
  - holoviews >=1.22.1
  - hvplot
  - ipywidgets
  - jupyter_bokeh
  - jupyterlab
  - matplotlib-base
  - networkx
  - numba
  - numpy
  - pandas >=2.2.3
  - panel
  - pillow
  - psutil
  - pyarrow
  - scikit-learn
  - scipy
  - threadpoolctl
  - tqdm
  - xarray
  - pip
  - pip:
      - -e .  # With clevercsv, which conda-forge lacks.
