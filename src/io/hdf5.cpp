#include "io/hdf5.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <hdf5.h>
#include <hdf5_hl.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <exception>

#include "base/error.hpp"
#include "comm/watchdog.hpp"
#include "io/files.hpp"
#include "io/hdf5_errors.hpp"
#include "io/inspect.hpp"

namespace gcmap::io::h5 {
namespace {

// HDF5 is initialised before MPI and without its atexit handler. Otherwise, at exit or in MPI_Finalize, it would try to
// close the files that a failure has left open.
const herr_t kStarted = (H5dont_atexit(), H5open(), H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));

Handle own(hid_t id, std::string_view action, std::string_view label) { return Handle(check(id, action, label)); }

Handle space_of(std::span<const u64> shape) {
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  return Handle(H5Screate_simple(int(sizes.size()), sizes.data(), nullptr));
}

// Returns the dataspaces that select `box`: first the one in memory, then the one in the file.
std::pair<Handle, Handle> select(hid_t dataset, const Box& box) {
  std::vector<hsize_t> start;
  std::vector<hsize_t> count;
  for (const Range range : box) {
    start.push_back(range.begin);
    count.push_back(range.size());
  }
  Handle in_file(H5Dget_space(dataset));
  if (!box.empty()) H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  return {Handle(H5Screate_simple(int(count.size()), count.data(), nullptr)), std::move(in_file)};
}

H5T_class_t class_of(hid_t dataset) { return H5Tget_class(*Handle(H5Dget_type(dataset))); }

Element element_of(hid_t type) {
  const size_t bytes = H5Tget_size(type);
  switch (H5Tget_class(type)) {
    case H5T_FLOAT: return {Element::Kind::real, bytes};
    case H5T_INTEGER: return {Element::Kind::integer, bytes, H5Tget_sign(type) == H5T_SGN_NONE};
    case H5T_ENUM:  // h5py stores booleans as enums; PyTables and Julia store them as bit fields
    case H5T_BITFIELD: return {Element::Kind::integer, bytes};
    default: return {Element::Kind::other, bytes};
  }
}

hid_t native(Type type, hid_t dataset = -1) {
  const bool real = type == Type::as_stored ? class_of(dataset) == H5T_FLOAT : type == Type::real;
  return real ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
}

Handle access_list() {
  errno = 0;
  Handle list(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(*list, false, true);  // no locking, so that other programs can read while a run writes
  // Without MPI-IO, HDF5 merges writes that are this many bytes apart into one read-modify-write (data sieving). Such
  // scattered writes occur when N is the last axis of a sweep.
  H5Pset_sieve_buf_size(*list, 2048);
  // Cache the last HDF5 chunk that was read, up to 4 GiB, so that reading it in pieces decompresses it only once.
  H5Pset_cache(*list, 0, /*rdcc_nslots=*/1, /*rdcc_nbytes=*/size_t{1} << 32, 1);
  return list;
}

// The file format of HDF5 1.8 has checksums on its metadata. Unlike later formats, it has no "open for writing" flag,
// which a killed job would leave set, so that the next job could not open the file.
Handle access_list_for_writing() {
  Handle list = access_list();
  H5Pset_libver_bounds(*list, H5F_LIBVER_V18, H5F_LIBVER_V18);
  return list;
}

void set_attribute(hid_t object, const std::string& name, const Attribute& value, std::string_view label) {
  const auto* text = std::get_if<std::string>(&value);
  const Handle type(H5Tcopy(text ? H5T_C_S1 : native(std::holds_alternative<i64>(value) ? Type::integer : Type::real)));
  if (text) {
    H5Tset_size(*type, text->size() + 1);
    H5Tset_cset(*type, H5T_CSET_UTF8);
  }
  const Handle attribute = own(H5Aexists(object, name.c_str()) > 0
                                   ? H5Aopen(object, name.c_str(), H5P_DEFAULT)
                                   : H5Acreate2(object, name.c_str(), *type, *space_of({}), H5P_DEFAULT, H5P_DEFAULT),
                               "write to", label);
  const void* data =
      text ? text->c_str() : std::visit([](const auto& number) -> const void* { return &number; }, value);
  check(H5Awrite(*attribute, *type, data), "write to", label);
}

// The returned identifier is negative if the attribute does not exist.
Handle open_attribute(hid_t object, const std::string& name, std::string_view label) {
  if (check(H5Aexists(object, name.c_str()), "read", label) == 0) return Handle();
  return own(H5Aopen(object, name.c_str(), H5P_DEFAULT), "read", label);
}

u64 count_of(hid_t attribute) { return H5Sget_simple_extent_npoints(*Handle(H5Aget_space(attribute))); }

std::optional<Attribute> find_attribute(hid_t object, const std::string& name, std::string_view label) {
  const Handle attribute = open_attribute(object, name, label);
  if (*attribute < 0 || count_of(*attribute) != 1) return std::nullopt;
  const Handle type(H5Aget_type(*attribute));
  const auto read = [&](hid_t as, auto value) {
    check(H5Aread(*attribute, as, &value), "read", label);
    return value;
  };
  if (H5Tget_class(*type) == H5T_INTEGER) return read(H5T_NATIVE_INT64, i64{});
  if (H5Tget_class(*type) == H5T_FLOAT) return read(H5T_NATIVE_DOUBLE, double{});
  if (H5Tget_class(*type) != H5T_STRING) return std::nullopt;
  if (H5Tis_variable_str(*type) > 0) {
    const std::unique_ptr<char, herr_t (*)(void*)> text(read(*type, static_cast<char*>(nullptr)), H5free_memory);
    return text ? text.get() : "";
  }
  std::string text(H5Tget_size(*type), '\0');
  check(H5Aread(*attribute, *type, text.data()), "read", label);
  return text.substr(0, text.find('\0'));
}

template <class Info>
herr_t list_name(hid_t /*object*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

}  // namespace

Handle::~Handle() {
  if (id_ >= 0 && std::uncaught_exceptions() == 0) H5Idec_ref(id_);
}

Dataset::Dataset(Handle handle, std::string label, bool shared)
    : handle_(std::move(handle)), label_(std::move(label)), shared_(shared) {
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = H5Sget_simple_extent_dims(*Handle(H5Dget_space(*handle_)), sizes.data(), nullptr);
  shape_.assign(sizes.begin(), sizes.begin() + check(rank, "read", label_));
}

Element Dataset::element() const { return element_of(*Handle(H5Dget_type(*handle_))); }

bool Dataset::is_coordinate() const { return H5DSis_scale(*handle_) > 0; }

std::vector<std::string> Dataset::dimensions() const {
  const auto note = [](hid_t /*dataset*/, unsigned /*axis*/, hid_t scale, void* name) {
    std::array<char, 1024> path{};
    if (H5Iget_name(scale, path.data(), path.size()) <= 0) return herr_t{-1};
    *static_cast<std::string*>(name) = std::filesystem::path(path.data()).filename();
    return herr_t{1};
  };
  std::vector<std::string> names(shape_.size());
  errno = 0;
  for (unsigned axis = 0; axis < shape_.size(); ++axis) {
    check_system(H5DSiterate_scales(*handle_, axis, nullptr, note, &names[axis]), "read", label_);
  }
  return names;
}

std::string Dataset::missing_filter() const {
  const Handle list(H5Dget_create_plist(*handle_));
  for (int k = 0; k < H5Pget_nfilters(*list); ++k) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter = H5Pget_filter2(*list, k, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0) return name[0] != '\0' ? name.data() : std::to_string(filter);
  }
  return "";
}

bool Dataset::is_written() const {
  H5D_space_status_t status = H5D_SPACE_STATUS_ERROR;
  errno = 0;
  check_system(H5Dget_space_status(*handle_, &status), "read", label_);
  return status != H5D_SPACE_STATUS_NOT_ALLOCATED;
}

Numbers Dataset::numbers(const std::string& name) const {
  const Handle attribute = open_attribute(*handle_, name, label_);
  if (*attribute < 0) return {};
  Numbers found{element_of(*Handle(H5Aget_type(*attribute))), std::vector<double>(count_of(*attribute))};
  if (found.element.kind == Element::Kind::other || found.values.empty()) return {};
  check(H5Aread(*attribute, H5T_NATIVE_DOUBLE, found.values.data()), "read", label_);
  return found;
}

std::string Dataset::text(const std::string& name) const {
  const std::optional<Attribute> value = find_attribute(*handle_, name, label_);
  return value && std::holds_alternative<std::string>(*value) ? std::get<std::string>(*value) : "";
}

void Dataset::write(const Box& box, Type type, const void* values) const {
  if (volume(box) == 0) return;
  const auto [in_memory, in_file] = select(*handle_, box);
  errno = 0;
  check(H5Dwrite(*handle_, native(type, *handle_), *in_memory, *in_file, H5P_DEFAULT, values), "write", label_);
  // Flush the sieve buffer now. Otherwise it would be written when the dataset is closed, where a failure goes
  // unreported.
  if (!shared_) check(H5Dflush(*handle_), "write", label_);
}

void Dataset::read(const Box& box, Type type, void* values) const {
  if (volume(box) == 0) return;
  const auto [in_memory, in_file] = select(*handle_, box);
  // HDF5 converts bit fields to other bit fields only.
  const bool is_bits = type == Type::real && class_of(*handle_) == H5T_BITFIELD;
  const hid_t as = is_bits ? H5T_NATIVE_B64 : native(type, *handle_);
  errno = 0;
  check(H5Dread(*handle_, as, *in_memory, *in_file, H5P_DEFAULT, values), "read", label_);
  if (!is_bits) return;
  for (double& value : std::span(static_cast<double*>(values), volume(box))) value = double(std::bit_cast<u64>(value));
}

void Dataset::describe(const std::string& description) const {
  set_attribute(*handle_, "description", description, label_);
}

void Dataset::make_coordinate(const std::string& name) const {
  check(H5DSset_scale(*handle_, name.c_str()), "create", label_);
}

void Dataset::name_further_coordinate(const std::string& name) const {
  set_attribute(*handle_, "coordinates", name, label_);
}

void Dataset::attach(unsigned axis, const Dataset& coordinate) const {
  check(H5DSattach_scale(*handle_, *coordinate.handle_, axis), "create", label_);
}

File::File(Handle handle, std::string label, bool shared)
    : handle_(std::move(handle)), label_(std::move(label)), shared_(shared) {}

File File::create(const std::filesystem::path& path) {
  const Handle list(H5Pcreate(H5P_FILE_CREATE));
  H5Pset_link_creation_order(*list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
  H5Pset_attr_creation_order(*list, H5P_CRT_ORDER_TRACKED);
  const Handle access = access_list_for_writing();
  return {own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, *list, *access), "create", path.native()), path, false};
}

File File::read(const std::filesystem::path& path) {
  const Handle access = access_list();
  return {own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access), "open", path.native()), path, false};
}

File File::update(const std::filesystem::path& path, const comm::World* world) {
  const Handle access = access_list_for_writing();
  const bool shared = world != nullptr && world->size() > 1;
  std::optional<comm::Watchdog> watchdog;
  std::optional<AbortOnIoError> guard;
  if (shared) {
    // MPI-IO does not report why a rank cannot open a file, so each rank first tries a plain open(2).
    world->collective_try([&] { const OpenFile tried(path, O_RDWR); });
    watchdog.emplace("opening " + path.string());
    guard.emplace(path.native());
    MPI_Info hints = MPI_INFO_NULL;
    MPI_Info_create(&hints);
    // Data sieving reads the gaps between a rank's values and writes them back, which could overwrite what another rank
    // has just written there.
    MPI_Info_set(hints, "romio_ds_write", "disable");
    H5Pset_fapl_mpio(*access, MPI_Comm_f2c(world->mpi_handle()), hints);
    MPI_Info_free(&hints);
    // Rank 0 reads the metadata and broadcasts it. If each rank read its own and one of them failed, that rank would
    // wait in the collective close while the others continued.
    H5Pset_all_coll_metadata_ops(*access, true);
  }
  return {own(H5Fopen(path.c_str(), H5F_ACC_RDWR, *access), "open", path.native()), path, shared};
}

Dataset File::add(const std::string& name, std::span<const u64> shape, Type type) const {
  const Handle list(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_alloc_time(*list, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(*list, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(*list, false);
  const std::string label = fmt::format("{} in {}", name, label_);
  const Handle space = space_of(shape);
  return {
      own(H5Dcreate2(*handle_, name.c_str(), native(type), *space, H5P_DEFAULT, *list, H5P_DEFAULT), "create", label),
      label, shared_};
}

Dataset File::dataset(const std::string& name) const {
  const std::string label = fmt::format("{} in {}", name, label_);
  std::optional<comm::Watchdog> watchdog;
  if (shared_) watchdog.emplace("opening " + label);
  errno = 0;
  return {own(H5Dopen2(*handle_, name.c_str(), H5P_DEFAULT), "open", label), label, shared_};
}

File::Member File::member(const std::string& name) const {
  errno = 0;
  const Handle object(check_system(H5Oopen(*handle_, name.c_str(), H5P_DEFAULT), "read", label_));
  const H5I_type_t type = *object < 0 ? H5I_BADID : H5Iget_type(*object);
  return type == H5I_DATASET ? Member::dataset : type == H5I_GROUP ? Member::group : Member::none;
}

std::vector<std::string> File::names(const std::string& group) const {
  std::vector<std::string> names;
  const auto list_by = [&](H5_index_t order) {
    return H5Literate_by_name(*handle_, group.c_str(), order, H5_ITER_INC, nullptr, list_name, &names, H5P_DEFAULT);
  };
  // Not every program that writes HDF5 tracks the creation order, so fall back to the order of the names.
  if (check_system(list_by(H5_INDEX_CRT_ORDER), "read", label_) < 0) check(list_by(H5_INDEX_NAME), "read", label_);
  return names;
}

void File::set(const std::string& name, const Attribute& value) const { set_attribute(*handle_, name, value, label_); }

std::optional<Attribute> File::find(const std::string& name) const { return find_attribute(*handle_, name, label_); }

Attributes File::attributes() const {
  std::vector<std::string> names;
  check(H5Aiterate2(*handle_, H5_INDEX_CRT_ORDER, H5_ITER_INC, nullptr, list_name, &names), "read", label_);
  Attributes all;
  for (const std::string& name : names) {
    if (const std::optional<Attribute> value = find(name)) all.emplace_back(name, *value);
  }
  return all;
}

void File::fail_for_attribute(const std::string& name) const {
  throw FormatError(fmt::format("{} lacks the attribute {}", label_, name));
}

void File::sync() const {
  std::optional<comm::Watchdog> watchdog;
  if (shared_) watchdog.emplace("flushing " + label_);
  errno = 0;
  check(H5Fflush(*handle_, H5F_SCOPE_LOCAL), "write", label_);
  if (shared_) return;  // with MPI-IO, H5Fflush has already synced the file to the disk
  void* descriptor = nullptr;
  check(H5Fget_vfd_handle(*handle_, H5P_DEFAULT, &descriptor), "write", label_);
  if (fdatasync(*static_cast<int*>(descriptor)) != 0) throw SystemError("cannot write " + label_, errno);
}

void File::close() {
  sync();
  std::optional<comm::Watchdog> watchdog;
  if (shared_) watchdog.emplace("closing " + label_);
  check(H5Fclose(handle_.release()), "close", label_);
}

}  // namespace gcmap::io::h5

std::string gcmap::io::hdf5_version() {
  return fmt::format("HDF5 {}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
}
