if(GCMAP_HAS_GPU)
  gcmap_test_program(gpu gcmap_gpu gcmap_diagnostics CUDA::cudart_static GTest::gtest_main)
  gtest_discover_tests(gpu_tests)
endif()
