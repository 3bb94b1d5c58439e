gcmap_test_program(input gcmap_diagnostics GTest::gtest_main)
gtest_discover_tests(input_tests)
