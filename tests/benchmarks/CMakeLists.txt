add_executable(scaling scaling.cpp)
target_link_libraries(scaling PRIVATE gcmap_diagnostics)

if(GCMAP_HAS_GPU)
  add_executable(shapes shapes.cpp)
  target_link_libraries(shapes PRIVATE gcmap_gpu gcmap_diagnostics OpenMP::OpenMP_CXX)
endif()
