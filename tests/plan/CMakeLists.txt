gcmap_test_program(plan gcmap_diagnostics gcmap_gpu GTest::gtest_main)
gtest_discover_tests(plan_tests)
