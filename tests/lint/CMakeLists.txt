if(GCMAP_HAS_GPU)
  add_executable(kernel_sources kernel_sources.cpp)
  target_link_libraries(kernel_sources PRIVATE gcmap_gpu gcmap_diagnostics)
endif()
