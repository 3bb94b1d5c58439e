# gcmap_library(NAME [ONLY stem...] [EXCLUDE stem...] [PUBLIC library...] [PRIVATE library...]): the sources of the
# folder NAME, or of this one, as the target gcmap_NAME. A stem is the name of a source file without ".cpp".
function(gcmap_library name)
  cmake_parse_arguments(arg "" "" "ONLY;EXCLUDE;PUBLIC;PRIVATE" ${ARGN})
  set(folder ${CMAKE_CURRENT_SOURCE_DIR})
  if(IS_DIRECTORY ${folder}/${name})
    set(folder ${folder}/${name})
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(stem main ${arg_EXCLUDE})
    list(REMOVE_ITEM sources ${folder}/${stem}.cpp)
  endforeach()
  if(arg_ONLY)
    list(JOIN arg_ONLY "|" stems)
    list(FILTER sources INCLUDE REGEX "/(${stems})\\.cpp$")
  endif()
  add_library(gcmap_${name} STATIC ${sources})
  target_include_directories(gcmap_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(gcmap_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# gcmap_embed(TARGET FUNCTION BASE FILE...): defines `std::span<const EmbeddedFile> gcmap::FUNCTION()` in TARGET,
# with each file's path relative to BASE.
function(gcmap_embed target function base)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DBASE=${base} "-DFILES=${ARGN}" -DOUTPUT=${output} -P ${script}
    DEPENDS ${ARGN} ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
