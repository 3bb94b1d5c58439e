// File system operations that keep results safe: checking free space, replacing a file atomically by a rename, and
// checking that a name still refers to the file that was opened.
#pragma once

#include <filesystem>
#include <string_view>

#include "kernels/shared/portable.hpp"

namespace gcmap::io {

// "result.h5" and ".lock" give "result.h5.lock".
std::filesystem::path with_suffix(std::filesystem::path file, std::string_view suffix);

// Resolves a symbolic link, even if its target does not exist yet. Renaming onto the link would replace the link
// itself.
std::filesystem::path follow_links(std::filesystem::path file);

// The free bytes on the file system that holds `file`, which need not exist yet.
u64 free_space(const std::filesystem::path& file);

// Renames the file by appending `suffix`, and also a number if that name is taken. Returns the new name.
std::filesystem::path rename_with_suffix(const std::filesystem::path& file, std::string_view suffix);

// An open file descriptor. It keeps referring to the same file even if that file is renamed, removed or replaced.
class OpenFile {
 public:
  // `flags` are those of open(2). Throws SystemError.
  OpenFile(const std::filesystem::path& path, int flags);
  ~OpenFile();
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  // Whether `path` currently refers to this file. Throws SystemError if the lookup fails.
  [[nodiscard]] bool has_name(const std::filesystem::path& path) const;
  // Like `has_name`, but returns false if the lookup fails. It is meant for clean-up, where leaving a file behind does
  // little harm.
  [[nodiscard]] bool surely_has_name(const std::filesystem::path& path) const;
  // Unlinks `path`, but only if it certainly still refers to this file.
  void remove(const std::filesystem::path& path) const;
  // Starts writing cached data to the disk without waiting, so that a later sync finishes sooner.
  void start_writeback() const;

 private:
  int descriptor_;
};

// A file that is written under a temporary name and then renamed to its target. The destructor removes it unless
// `publish` was called.
class PendingFile {
 public:
  // Creates an empty file. Throws MachineError if fewer than `bytes` are free.
  PendingFile(std::filesystem::path target, u64 bytes);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  static std::filesystem::path path_for(const std::filesystem::path& target) { return with_suffix(target, ".new"); }
  // The temporary name. Throws MachineError if the file has been removed or replaced.
  [[nodiscard]] std::filesystem::path path() const;

  // Allocates disk blocks for the file's current size, if the file system supports that, so that later writes cannot
  // fail on a full disk.
  void reserve() const;
  // Renames the file to its target and syncs the directory. The caller must already have synced the contents.
  void publish() const;

 private:
  std::filesystem::path target_;
  OpenFile file_;
};

}  // namespace gcmap::io
