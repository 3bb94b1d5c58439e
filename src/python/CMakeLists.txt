# `gcmap plot` looks for the package in ../share/gcmap/python, relative to the program. The link makes that path work in
# the build folder too.
set(destination share/gcmap/python)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gcmap ${PROJECT_BINARY_DIR}/${destination}/gcmap SYMBOLIC)
install(DIRECTORY gcmap DESTINATION ${destination} PATTERN __pycache__ EXCLUDE)
