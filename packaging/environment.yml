# All that gcmap needs to build and to plot, from conda-forge. docs/install.md has the commands.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - openmpi
  - hdf5=*=mpi_openmpi*
  - fmt
  - tomlplusplus
  - cli11
  - xxhash
  - python
  - xarray
  - h5py
  - matplotlib-base
