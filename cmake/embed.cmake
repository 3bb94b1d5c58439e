# Writes FILES into a C++ source as string literals; see gcmap_embed.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  file(RELATIVE_PATH name ${BASE} ${path})
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"base/embedded.hpp\"
namespace gcmap {
std::span<const EmbeddedFile> ${FUNCTION}() {
static const EmbeddedFile files[] = {\n${entries}};
return files;
}
}
")
