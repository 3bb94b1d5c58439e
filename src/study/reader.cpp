// Reads input files and overrides. The TOML in them is parsed in toml.cpp.
#include "study/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "base/error.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"
#include "study/text_errors.hpp"

namespace gcmap::study {
namespace {

// The HDF5 signature is at byte 0, or follows a user block of 512, 1024, 2048, ... bytes.
bool is_hdf5(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at = std::max<size_t>(512, 2 * at)) {
    if (bytes.substr(at).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

[[noreturn]] void refuse_hdf5(const std::string& file, const Location& named_at) {
  reject(named_at, fmt::format("'{}' is an HDF5 file, probably a result; a study or a model is a TOML file", file),
         fmt::format("`gcmap info {0}` shows what it holds, and `gcmap plot {0}` draws it\n"
                     "  to continue its run, name its study: `gcmap run STUDY.toml --resume -o {0}`\n"
                     "  to start from its last record, put x = {{ file = \"{0}\", dataset = \"x\" }} into [initial]",
                     file));
}

void set_locations(Value& value, const Location& location) {
  value.key_location = value.location = location;
  for (Value& item : value.items) set_locations(item, location);
}

// Returns nothing if the text is not valid TOML. The text does not come from a file, so all its values get the same
// location.
std::optional<Value> read_if_toml(std::string_view text, const Location& location) {
  try {
    Value document = read_toml(text, location.file);
    set_locations(document, location);
    return document;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// Returns a document in which `key` has the string value `text`, or nothing if `key` is not a valid TOML key.
std::optional<Value> document_with_text(std::string_view key, std::string_view text, const Location& location) {
  std::optional<Value> document = read_if_toml(fmt::format("{} = ''", key), location);
  if (!document) return std::nullopt;
  Value* value = &*document;
  while (value->items.size() == 1) value = &value->items.front();
  value->text = text;
  return value->is(Value::Type::text) ? document : std::nullopt;
}

}  // namespace

std::string read_file(const std::filesystem::path& file, const Location& named_at) {
  std::ifstream stream(file, std::ios::binary);
  std::string text(limits::kFileBytes + 1, '\0');  // the extra byte lets read_toml detect an oversized file
  if (stream) stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (const int number = errno; !stream.is_open() || stream.bad()) {
    const SystemError error(fmt::format("cannot read '{}'", file.string()), number);
    if (error.is_bad_path()) reject(named_at, error.what());
    throw MachineError(error.what());
  }
  text.resize(static_cast<size_t>(stream.gcount()));
  if (is_hdf5(text)) refuse_hdf5(file.string(), named_at);
  return text;
}

Value read_value(std::string_view text, const std::string& path, const Location& location) {
  Value value = read_toml(fmt::format("value = {}", text), location.file)["value"];
  set_locations(value, location);
  value.path = path;
  return value;
}

Value read_override(std::string_view argument) {
  const Location location{"command line"};
  if (trimmed(argument).starts_with('.')) argument = trimmed(argument).substr(1);  // accept .run.N, the notation of jq
  if (auto document = read_if_toml(argument, location); document && !document->items.empty()) return *document;
  const size_t equals = argument.find('=');
  const std::string_view key = argument.substr(0, equals);
  if (equals != std::string_view::npos) {
    const std::string_view text = trimmed(argument.substr(equals + 1));
    const bool is_list_or_table = text.starts_with('[') || text.starts_with('{');
    if (is_list_or_table && Outline(argument, location.file).nesting_beyond(limits::kNesting)) refuse_nesting(location);
    if (auto document = document_with_text(key, text, location)) return *document;
  }
  check_plain_characters(key, location);
  reject(location, fmt::format("'{}' is not a valid override", argument),
         "write table.key=value without spaces, such as run.N=1e6 or parameters.a=1.8; a key is made of the letters a "
         "to z, digits and _");
}

}  // namespace gcmap::study
