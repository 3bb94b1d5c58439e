if(TARGET gcmap_gpu)
  gcmap_test_program(gpu gcmap_gpu CUDA::cudart_static GTest::gtest_main)
  gtest_discover_tests(gpu_tests)
endif()
