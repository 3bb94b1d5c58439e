# One target for each folder. docs/architecture.md lists what each may include.
gcmap_library(base PUBLIC fmt::fmt Threads::Threads PRIVATE PkgConfig::xxhash)

gcmap_library(formula PUBLIC gcmap_base)

gcmap_library(study PUBLIC gcmap_formula)
# Only the headers of toml++: its precompiled library cannot read TOML 1.1.
target_include_directories(gcmap_study SYSTEM
  PRIVATE $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
file(GLOB models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/inputs/models/*.toml)
gcmap_embed(gcmap_study model_files ${PROJECT_SOURCE_DIR}/inputs/models ${models})

gcmap_library(model PUBLIC gcmap_study)

gcmap_library(engine PUBLIC gcmap_model gcmap_comm)

gcmap_library(plan PUBLIC gcmap_engine)

gcmap_library(cpu PUBLIC gcmap_engine PRIVATE OpenMP::OpenMP_CXX)
# Nothing reads the floating-point flags, and only a compiler that knows it will vectorise a choice.
file(GLOB routines CONFIGURE_DEPENDS cpu/*_routines.cpp)
set_source_files_properties(${routines} PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-trapping-math")

if(GCMAP_HAS_GPU)
  gcmap_library(gpu EXCLUDE no_cuda PUBLIC gcmap_engine PRIVATE CUDA::cudart_static CUDA::nvrtc NCCL::nccl)
  # CUDA::nvrtc also names the driver's library, without which the program would then not start on a login node.
  target_link_options(gcmap_gpu INTERFACE LINKER:--as-needed)
  target_compile_definitions(gcmap_gpu PUBLIC GCMAP_HAS_GPU)
  gcmap_cuda_source(gcmap_gpu gpu/sort_kernels.cu)
  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.cuh ${PROJECT_SOURCE_DIR}/kernels/*.hpp)
  gcmap_embed(gcmap_gpu kernel_files ${PROJECT_SOURCE_DIR} ${kernels})
else()
  # Without CUDA, `gcmap check` can still plan for a GPU.
  gcmap_library(gpu ONLY cost_model edge_layout kernel_profile kernel_resources kernel_shape kernel_time qr_shape
    population_layout shared_tables table_time gpu_sharing no_cuda PUBLIC gcmap_engine)
endif()

gcmap_library(analysis PUBLIC gcmap_engine PRIVATE OpenMP::OpenMP_CXX)

gcmap_library(io PUBLIC gcmap_plan PRIVATE hdf5::hdf5_hl hdf5::hdf5 MPI::MPI_CXX)
set_property(SOURCE io/result.cpp PROPERTY COMPILE_DEFINITIONS GCMAP_VERSION="${PROJECT_VERSION}")

gcmap_library(diagnostics PUBLIC gcmap_io gcmap_analysis)

gcmap_library(run PUBLIC gcmap_diagnostics)

gcmap_library(cli PUBLIC gcmap_run gcmap_cpu gcmap_gpu PRIVATE CLI11::CLI11)
set_property(SOURCE cli/versions.cpp PROPERTY COMPILE_DEFINITIONS GCMAP_VERSION="${PROJECT_VERSION}")
set_property(SOURCE cli/plot.cpp PROPERTY COMPILE_DEFINITIONS GCMAP_DEFAULT_PYTHON="${GCMAP_PYTHON}")
set_property(SOURCE cli/command_line.cpp PROPERTY COMPILE_OPTIONS -O0) # It runs once, and CLI11 is slow to optimise.

add_executable(gcmap cli/main.cpp)
target_link_libraries(gcmap PRIVATE gcmap_cli)
# The installed program finds CUDA, NCCL, MPI and HDF5 where they were when it was built.
set_target_properties(gcmap PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# NVRTC loads its builtins with dlopen, which looks in the program's DT_RPATH and not in its DT_RUNPATH. As a library,
# this flag comes after the opposite one that MPI's wrappers may bring.
target_link_libraries(gcmap PRIVATE -Wl,--disable-new-dtags)
install(TARGETS gcmap)
