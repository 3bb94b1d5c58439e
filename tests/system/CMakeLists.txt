# Tests with real processes: one CTest test for each pytest file.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE "test_" "system." name ${name})
  add_test(NAME ${name} COMMAND ${GCMAP_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file})
  set_property(TEST ${name} PROPERTY SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ") # when none of its tests ran
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    GCMAP_PROGRAM=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/gcmap
    GCMAP_MPIRUN=${MPIEXEC_EXECUTABLE}
    GCMAP_COMPILER=${CMAKE_CXX_COMPILER}
    PYTHONPATH=${PROJECT_SOURCE_DIR}/src/python)
endforeach()

# The fault-injection library, which simulates kills and full disks. The tests expect it next to the program.
add_library(faults MODULE faults.c)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
