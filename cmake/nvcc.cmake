# gcmap_cuda_source(TARGET SOURCE): compiles SOURCE with nvcc, for every GPU that the toolkit and gcmap support.
#
# The source is translated to PTX only once, for the oldest architecture, since that takes most of the time. The PTX is
# then assembled for each major architecture, because a driver that is older than the toolkit cannot do so itself.
# CMake's own CUDA language would translate once for each architecture, and needs CMake 3.25.2 for C++20.
set(GCMAP_NVCC_HOST_COMPILER ${CMAKE_CXX_COMPILER} CACHE FILEPATH "The C++ compiler that nvcc uses")

function(gcmap_cuda_source target source)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE listed
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "sm_[0-9]+" codes "${listed}")
  list(FILTER codes INCLUDE REGEX "^sm_(75|[7-9]0|[1-9][0-9]0)$")
  list(SORT codes COMPARE NATURAL)
  list(GET codes 0 oldest)
  string(REPLACE "sm_" "compute_" ptx ${oldest})
  list(JOIN codes "," codes)

  get_filename_component(stem ${source} NAME_WE)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${stem}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${GCMAP_NVCC_HOST_COMPILER} -allow-unsupported-compiler
            -arch=${ptx} -code=${ptx},${codes} -Wno-deprecated-gpu-targets
            -std=c++20 -O1 -DNDEBUG --extended-lambda --fmad=false -Xcompiler=-fPIC
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/src
            -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Building CUDA object ${stem}.o"
    VERBATIM)
  target_sources(${target} PRIVATE ${object})
endfunction()
