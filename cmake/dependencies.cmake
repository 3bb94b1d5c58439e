# Finds the libraries. Nothing is downloaded.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C HL)
if(NOT HDF5_IS_PARALLEL AND NOT HDF5_PROVIDES_PARALLEL) # HDF5 2 sets the second
  message(FATAL_ERROR "gcmap needs parallel HDF5; point HDF5_ROOT at a build with MPI")
endif()
if(HDF5_VERSION VERSION_LESS 1.10.7 OR HDF5_VERSION VERSION_EQUAL 1.12.0) # They lack H5Pset_file_locking.
  message(FATAL_ERROR "gcmap needs HDF5 1.10.7, or 1.12.1 or later, and has found ${HDF5_VERSION}")
endif()

set(GCMAP_HAS_GPU OFF)
if(GCMAP_CUDA)
  find_package(CUDAToolkit 12.8 QUIET)
  set(nccl_hints ${NCCL_ROOT} ENV NCCL_ROOT ENV NCCL_HOME ${CUDAToolkit_LIBRARY_ROOT} ${CUDAToolkit_BIN_DIR}/..)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${nccl_hints} PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY nccl HINTS ${nccl_hints} PATH_SUFFIXES lib lib64)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
    set(GCMAP_HAS_GPU ON)
    add_library(NCCL::nccl UNKNOWN IMPORTED)
    set_target_properties(NCCL::nccl PROPERTIES IMPORTED_LOCATION ${NCCL_LIBRARY}
                                                INTERFACE_INCLUDE_DIRECTORIES ${NCCL_INCLUDE_DIR})
  else()
    message(STATUS "No CUDA 12.8 or later with nvcc and NCCL (set CUDAToolkit_ROOT and NCCL_ROOT): building for CPUs only")
  endif()
endif()

# For `gcmap plot` and the tests: the first Python on the PATH, or else the system's, that has their modules.
set(python_modules "'xarray', 'h5py', 'matplotlib'")
if(GCMAP_TESTS)
  string(APPEND python_modules ", 'pytest'")
endif()
foreach(candidate python3 /usr/bin/python3)
  if(NOT GCMAP_PYTHON)
    execute_process(
      COMMAND ${candidate} -c "import sys, importlib.util as u
if all(map(u.find_spec, [${python_modules}])): print(sys.executable)"
      OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    set(GCMAP_PYTHON "${found}" CACHE FILEPATH "A Python with xarray and matplotlib" FORCE)
  endif()
endforeach()
if(NOT GCMAP_PYTHON)
  set(GCMAP_PYTHON python3)
endif()
