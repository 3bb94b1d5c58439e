gcmap_test_program(conformance gcmap_cpu gcmap_gpu gcmap_diagnostics)
# These take most of the time, and are not what the sanitizers are meant to check.
set_source_files_properties(plain_loop.cpp plain_sums.cpp outputs.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
if(GCMAP_HAS_GPU)
  target_link_libraries(conformance_tests PRIVATE CUDA::cudart_static)
endif()

foreach(ranks 1 2 3 4)
  if(ranks EQUAL 2) # The plan of a kernel does not depend on the ranks.
    set(filter --gtest_filter=-ForcedKernels.*)
  elseif(ranks GREATER 2) # Every rank runs the plain loop, and these cases cost the most.
    set(filter --gtest_filter=-ForcedKernels.*:*70_members*:*brief*)
  endif()
  gcmap_mpi_test(conformance.ranks_${ranks} ${ranks} conformance_tests --gtest_brief=1 ${filter})
  # There may be more threads than cores.
  set_property(TEST conformance.ranks_${ranks} APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()
# Four ranks take the longest and add the least, so they run only every third test.
set_property(TEST conformance.ranks_4 APPEND PROPERTY ENVIRONMENT GTEST_TOTAL_SHARDS=3 GTEST_SHARD_INDEX=0)
