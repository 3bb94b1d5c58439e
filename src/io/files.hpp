// The file system's share in keeping results safe: room, publication by rename, and telling files apart.
#pragma once

#include <filesystem>
#include <string_view>

#include "kernels/shared/portable.hpp"

namespace gcmap::io {

// "result.h5" and ".lock" give "result.h5.lock".
std::filesystem::path beside(std::filesystem::path file, std::string_view suffix);

// Where a symbolic link leads, though nothing be there yet. A rename would replace the link itself.
std::filesystem::path follow_links(std::filesystem::path file);

// Bytes free where `file` is or would be.
u64 free_space(const std::filesystem::path& file);

// Renames the file to its name with `suffix`, and with a number too if that is taken. Returns the new name.
std::filesystem::path set_aside(const std::filesystem::path& file, std::string_view suffix);

// An open file. A name can pass to another file at any time, but this goes on meaning the same one.
class OpenFile {
 public:
  // `flags` are those of open(2). Throws SystemError.
  OpenFile(const std::filesystem::path& path, int flags);
  ~OpenFile();
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  // Throws SystemError if the file system cannot tell.
  [[nodiscard]] bool has_name(const std::filesystem::path& path) const;
  // False in that case. It is for tidying up, where a file that is left behind does little harm.
  [[nodiscard]] bool surely_has_name(const std::filesystem::path& path) const;
  // Removes the name, unless it may have passed to another file.
  void remove(const std::filesystem::path& path) const;
  // Sets what is written to the file on its way to the disk, so that a later sync has little to wait for.
  void start_writeback() const;

 private:
  int descriptor_;
};

// A file in the making, under a name of its own. Unless it is published, it is removed.
class PendingFile {
 public:
  // Makes an empty file. Throws MachineError if there is no room for `bytes`.
  PendingFile(std::filesystem::path target, u64 bytes);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  static std::filesystem::path path_for(const std::filesystem::path& target) { return beside(target, ".new"); }
  // Throws MachineError if the file has been removed or replaced.
  [[nodiscard]] std::filesystem::path path() const;

  // Claims the blocks of the file as long as it now is, where the file system can, so that no write finds it full.
  void reserve() const;
  // Renames it to its target, for good. Its contents must be on the disk.
  void publish() const;

 private:
  std::filesystem::path target_;
  OpenFile file_;
};

}  // namespace gcmap::io
