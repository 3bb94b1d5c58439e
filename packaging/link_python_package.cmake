# Run by CPack on the files of the Debian package: makes the Python package visible where Debian's Python looks.
set(folder ${CPACK_TEMPORARY_DIRECTORY}/usr/lib/python3/dist-packages)
file(MAKE_DIRECTORY ${folder})
file(CREATE_LINK ../../../share/gcmap/python/gcmap ${folder}/gcmap SYMBOLIC)
