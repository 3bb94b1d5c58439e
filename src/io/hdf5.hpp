// A wrapper for HDF5 files with fixed-size, contiguous datasets of 8-byte numbers. Only one thread at a time may use
// anything in this header.
//
// One process creates a file with all its datasets, and only then do the ranks open it together. With collective
// creation, a failure could reach one rank only and hang the others. The ranks then write independently, because
// collective writes do not report a full disk.
//
// A failure throws SystemError if the operating system caused it, and otherwise FormatError.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "comm/world.hpp"
#include "io/box.hpp"

namespace gcmap::io::h5 {

enum class Type { real, integer, as_stored };

// The 8 bytes of either a real or an integer, for copying a dataset without converting it.
enum class Word : u64 {};

template <class T>
constexpr Type kTypeOf = std::is_same_v<T, double> ? Type::real
                         : std::is_integral_v<T>   ? Type::integer
                                                   : Type::as_stored;

using Attribute = std::variant<std::string, i64, double>;
using Attributes = std::vector<std::pair<std::string, Attribute>>;

// Owns an HDF5 identifier. During stack unwinding the destructor leaks it instead of closing it, because closing may be
// collective or may fail again.
class Handle {
 public:
  explicit Handle(i64 id = -1) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  i64 operator*() const { return id_; }
  i64 release() { return std::exchange(id_, -1); }

 private:
  i64 id_;
};

// How a dataset or an attribute stores each of its values. A boolean counts as an integer.
struct Element {
  enum class Kind { real, integer, other };

  Kind kind = Kind::other;
  size_t bytes = 0;
  bool is_unsigned = false;

  [[nodiscard]] bool is_float() const { return kind == Kind::real && bytes == sizeof(float); }
};

// The values of a numeric attribute, which may be a scalar or an array.
struct Numbers {
  Element element;
  std::vector<double> values;
};

class Dataset {
 public:
  [[nodiscard]] const std::vector<u64>& shape() const { return shape_; }
  [[nodiscard]] Box box() const { return whole_box(shape_); }
  [[nodiscard]] Element element() const;
  [[nodiscard]] bool is_coordinate() const;
  [[nodiscard]] std::vector<std::string> dimensions() const;  // the name of each dimension, or "" for an unnamed one
  // The name of a compression filter that the dataset uses and this HDF5 library lacks, or "" if there is none.
  [[nodiscard]] std::string missing_filter() const;
  // False only if it is certain that no value was ever written.
  [[nodiscard]] bool is_written() const;

  // Read an attribute. The result is empty if the attribute is absent or has another type.
  [[nodiscard]] Numbers numbers(const std::string& name) const;
  [[nodiscard]] std::string text(const std::string& name) const;

  // One call may transfer at most 1 GiB, to stay within the limits of MPI-IO.
  template <class T>
  void write(const Box& box, const T* values) const {
    static_assert(sizeof(T) == 8);
    write(box, kTypeOf<T>, values);
  }
  template <class T>
  void read(const Box& box, T* values) const {
    static_assert(sizeof(T) == 8);
    read(box, kTypeOf<T>, values);
  }
  template <class T>
  [[nodiscard]] std::vector<T> read(const Box& box) const {
    std::vector<T> values(volume(box));
    read(box, values.data());
    return values;
  }

  void describe(const std::string& description) const;
  // These create and attach dimension scales, as netCDF does, so that xarray finds named dimensions.
  void make_coordinate(const std::string& name) const;
  void attach(unsigned axis, const Dataset& coordinate) const;
  // Names a dataset along one of its dimensions as a further coordinate, as the CF conventions do.
  void name_further_coordinate(const std::string& name) const;

 private:
  friend class File;
  Dataset(Handle handle, std::string label, bool shared);
  void write(const Box& box, Type type, const void* values) const;
  void read(const Box& box, Type type, void* values) const;

  Handle handle_;
  std::string label_;  // for messages
  bool shared_;
  std::vector<u64> shape_;
};

// A File must outlive its datasets. After writing, call `close`, because the destructor cannot report errors.
class File {
 public:
  static File create(const std::filesystem::path& path);
  static File read(const std::filesystem::path& path);
  // Opens for writing. If `world` has several ranks, this call and `dataset`, `sync` and `close` are collective.
  static File update(const std::filesystem::path& path, const comm::World* world = nullptr);

  Dataset add(const std::string& name, std::span<const u64> shape, Type type) const;
  [[nodiscard]] Dataset dataset(const std::string& name) const;
  enum class Member { none, dataset, group };
  [[nodiscard]] Member member(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names(const std::string& group = "/") const;  // in the order of their creation

  // Attributes of the root group. Setting an existing attribute overwrites it in place, keeping its type and size.
  void set(const std::string& name, const Attribute& value) const;
  [[nodiscard]] std::optional<Attribute> find(const std::string& name) const;
  [[nodiscard]] Attributes attributes() const;
  template <class T>
  [[nodiscard]] T get(const std::string& name) const {
    const std::optional<Attribute> value = find(name);
    if (!value || !std::holds_alternative<T>(*value)) fail_for_attribute(name);
    return std::get<T>(*value);
  }

  void sync() const;  // flushes all writes to the disk
  void close();

 private:
  File(Handle handle, std::string label, bool shared);
  [[noreturn]] void fail_for_attribute(const std::string& name) const;

  Handle handle_;
  std::string label_;
  bool shared_;
};

}  // namespace gcmap::io::h5
