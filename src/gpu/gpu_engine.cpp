#include "gpu/gpu_engine.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/array_storage.hpp"
#include "gpu/edge_layout.hpp"
#include "gpu/gpu_sorter.hpp"
#include "gpu/localisation.hpp"
#include "gpu/population_buffers.hpp"
#include "gpu/qr_launcher.hpp"
#include "kernels/shared/window.hpp"

namespace gcmap::gpu {
namespace {

// An array's length is rounded up to this many elements, so that every array is aligned to 256 bytes.
constexpr u64 kPitchUnit = 64;

class GpuEngine final : public Engine {
 public:
  GpuEngine(const Program& program, engine::Batch batch)
      : program_(program), model_(program.model), batch_(std::move(batch)), layout_(model_) {
    const u64 own_maps = batch_.own_maps().size();
    const u64 pitch = divide_up(batch_.systems * own_maps, kPitchUnit) * kPitchUnit;
    arrays_ = cuda::DeviceBuffer<char>(pitch * engine::stored_bytes_before(model_, model_.arrays.size()));
    edges_ = cuda::zeros<double>(batch_.members * EdgeLayout(model_, program.shape, own_maps).size(), stream_);
    if (program.shape.kernel != engine::Kernel::batched)
      windows_ = cuda::zeros<double>(
          batch_.members * model_.windows.size() * WindowLayout::of(own_maps, batch_.split).size(), stream_);
    if (model_.populations > 0) populations_.emplace(program_, batch_, stream_);
    parameters_ = cuda::DeviceBuffer<double>(batch_.systems * model_.parameters.size());
    keys_ = cuda::uploaded(batch_.keys, stream_);
    selection_ = cuda::uploaded(batch_.selection.listed, stream_);
    scalar_state_ = cuda::zeros<double>(batch_.members * layout_.size, stream_);
    counts_ = cuda::zeros<u64>(batch_.systems * layout_.bins, stream_);
    if (model_.stop && model_.copies > 1) final_buffers_ = cuda::zeros<u32>(batch_.systems, stream_);
    histogram_targets_ = cuda::DeviceBuffer<HistogramTarget>(model_.histograms.size());
    if (std::ranges::any_of(model_.histograms, &model::Histogram::has_series)) sums_of_rows_.resize(counts_.size());
    view_ = {.systems = batch_.systems,
             .members = batch_.members,
             .maps = batch_.maps(),
             .size = double(batch_.maps()),
             .inverse_size = 1 / double(batch_.maps()),
             .own_maps = own_maps,
             .first_map = batch_.own_maps().begin,
             .split = batch_.split,
             .transient = batch_.transient,
             .arrays = arrays_.get(),
             .array_pitch = pitch,
             .final_buffers = final_buffers_.get(),
             .edges = edges_.get(),
             .windows = windows_.get(),
             .populations = populations_ ? populations_->view() : PopulationView(),
             .parameters = parameters_.get(),
             .keys = keys_.get(),
             .scalar_state = scalar_state_.get(),
             .selected = batch_.selection.count,
             .selection = selection_.get()};
    const std::span<const PieceLevel> piece_levels = populations_ ? populations_->levels() : std::span<PieceLevel>();
    launcher_ = program.shape.kernel == engine::Kernel::streaming
                    ? make_streaming_launcher(program, batch_, piece_levels, view_, stream_)
                    : make_on_chip_launcher(program, piece_levels, view_, stream_);
    if (model_.copies > 1)
      qr_launcher_ = make_qr_launcher({program_, batch_, *launcher_, tangent_arrays(), scalar_state_.get(), stream_});
  }

  void set_parameters(std::span<const double> values, u64 origin) override {
    flush_arrays();  // Steps that are yet to be replayed must use the old parameters.
    view_.origin = origin;
    transfer(parameters_.get(), values.data(), values.size_bytes());
    if (populations_) populations_->update_matrices(values);
    launcher_->set_parameters(values);
  }

  engine::Records start() override {
    use_device();
    stream_.zero(counts_.get(), counts_.bytes());
    std::ranges::fill(sums_of_rows_, 0);
    return run({.t = 0, .end = 0, .includes_t = true}, [&] {
      if (view_.origin > 0) launch("carry_over_scalar_states", {batch_.members, 64}, CarryOverLaunch{view_, t_});
      launcher_->start();
      if (!qr_launcher_) return;
      qr::Request request = engine::QrPlan(model_, batch_).times().request_at(0);
      request.is_carried_over = view_.origin > 0;
      qr_launcher_->orthonormalise(request);
    });
  }
  void resume(u64 t) override {
    flush_arrays();
    run({.t = t, .end = t}, [&] { launcher_->resume(t); });
  }
  engine::Records advance(u64 steps) override {
    return run({.t = t_, .end = t_ + steps},
               [&] { qr_launcher_ ? qr_launcher_->advance(t_, t_ + steps) : launcher_->advance(t_, t_ + steps); });
  }

  void read_array(u32 array, Range owners, Range maps, std::span<double> values) override {
    std::vector<float> floats(is_single(array) ? values.size() : 0);
    char* host = is_single(array) ? reinterpret_cast<char*>(floats.data()) : reinterpret_cast<char*>(values.data());
    for_each_contiguous_part(array, owners, maps,
                             [&](char* device, u64 offset, u64 bytes) { transfer(host + offset, device, bytes); });
    std::ranges::copy(floats, values.begin());
  }

  void write_array(u32 array, Range owners, Range maps, std::span<const double> values) override {
    const std::vector<float> floats(values.begin(), is_single(array) ? values.end() : values.begin());
    const char* host =
        is_single(array) ? reinterpret_cast<const char*>(floats.data()) : reinterpret_cast<const char*>(values.data());
    // A system that has stopped needs its orbit in both buffers.
    const bool fills_both = model_.stop && engine::has_two_buffers(model_, array);
    for_each_contiguous_part(array, owners, maps, [&](char* device, u64 offset, u64 bytes) {
      transfer(device, host + offset, bytes);
      if (fills_both) transfer(device + (address_of(array, 1 - view_.orbit_buffer) - address_of(array)), device, bytes);
    });
  }

  void read_scalar_state(Range members, std::span<double> values) override {
    transfer(values.data(), scalar_state_.get() + members.begin * layout_.size, values.size_bytes());
  }
  std::span<const double> view_scalar_state(Range members) override {
    use_device();
    viewed_.reserve(members.size() * layout_.size);
    const std::span values(viewed_.get(), members.size() * layout_.size);
    read_scalar_state(members, values);
    return values;
  }

  void read_without_statistics(Range members, std::span<double> values) override {
    gather(scalar_state_.get() + members.begin * layout_.size, layout_.size, layout_.first_statistics, values);
  }
  void write_scalar_state(Range members, std::span<const double> values) override {
    transfer(scalar_state_.get() + members.begin * layout_.size, values.data(), values.size_bytes());
  }
  void read_counts(Range systems, std::span<u64> counts) override {
    transfer(counts.data(), counts_.get() + systems.begin * layout_.bins, counts.size_bytes());
    for (u64 k = 0; k < counts.size() && !sums_of_rows_.empty(); ++k)
      counts[k] += sums_of_rows_[systems.begin * layout_.bins + k];
  }
  void write_counts(Range systems, std::span<const u64> counts) override {
    transfer(counts_.get() + systems.begin * layout_.bins, counts.data(), counts.size_bytes());
    if (!sums_of_rows_.empty()) std::fill_n(&sums_of_rows_[systems.begin * layout_.bins], counts.size(), 0);
  }

  std::vector<double> read_scalar(u64 offset) override {
    std::vector<double> values(batch_.systems);
    gather(scalar_state_.get() + offset, model_.copies * layout_.size, 1, values);
    return values;
  }

  std::vector<u64> find_non_finite() override { return search_state("find_non_finite"); }
  std::vector<u64> find_unequal() override { return search_state("find_unequal"); }

  engine::StateSorter* sorter() override {
    use_device();
    const auto present_values = [this](u32 array) {
      flush_arrays();
      return address_of(array);
    };
    if (!sorter_) {
      sorter_ =
          make_gpu_sorter({model_, batch_, present_values, stream_, program_.exchange,
                           memory_for_sorting(program_.hardware, arrays_.bytes() + edges_.bytes() + windows_.bytes())});
    }
    return sorter_.get();
  }

  [[nodiscard]] std::optional<engine::LaunchTimes> launch_times() const override { return launcher_->launch_times(); }

  std::vector<qr::Outcome> orthonormalise(qr::Kind kind) override {
    run({.t = t_, .end = t_}, [&] {
      qr_launcher_->orthonormalise(
          {.t = t_, .kind = kind, .includes_stopped = true, .is_carried_over = view_.origin > 0});
    });
    return qr_launcher_->read_outcomes();
  }

  std::vector<double> measure_localisation() override {
    flush_arrays();
    if (!localisation_) localisation_.emplace(program_, batch_, tangent_arrays(), stream_);
    std::vector<double> measured;
    guarded([&] { measured = localisation_.value().measure(); });
    return measured;
  }

 private:
  struct HostBuffers {
    cuda::PinnedBuffer<double> records;
    cuda::PinnedBuffer<u64> histogram_rows;
  };

  [[nodiscard]] qr::TangentArrays tangent_arrays() const {
    return {address_of(model_.tangent.value().arrays.front()), model_.copies * view_.array_pitch, view_.own_maps};
  }

  void launch(const char* kernel, const cuda::Grid& grid, const auto& argument) const {
    stream_.launch(program_.library.kernel(kernel), grid, &argument);
  }

  std::vector<u64> search_state(const char* kernel) {
    flush_arrays();
    found_.reserve(batch_.systems);
    stream_.zero(found_.get(), found_.bytes());
    launch(kernel, {.blocks = 8UL * program_.hardware.processors, .threads = 256}, SearchLaunch{view_, found_.get()});
    std::vector<u64> found(batch_.systems);
    transfer(found.data(), found_.get(), found_.bytes());
    return found;
  }

  void guarded(const std::function<void()>& work) const {
    program_.exchange != nullptr ? program_.exchange->guard(work) : work();
  }

  // Copying short runs of values to the host is slow, so they are first packed on the device.
  void gather(const double* first, u64 stride, u64 width, std::span<double> values) {
    use_device();
    gathered_.reserve(values.size());
    stream_.gather(gathered_.get(), first, stride, width, values.size() / width);
    transfer(values.data(), gathered_.get(), values.size_bytes());
  }

  // CUDA's current device is set per thread, and any thread may call the engine.
  void use_device() const { cuda::check(cudaSetDevice(program_.device)); }

  void flush_arrays() const {
    use_device();
    launcher_->flush_arrays(t_);
  }

  void transfer(void* to, const void* from, u64 bytes) const {
    use_device();
    stream_.copy(to, from, bytes);
  }

  [[nodiscard]] bool is_single(u32 array) const { return model_.arrays[array].precision == Precision::f32; }

  // The array's present values, as [owner][map].
  [[nodiscard]] char* address_of(u32 array) const { return address_of(array, view_.orbit_buffer); }

  [[nodiscard]] char* address_of(u32 array, u32 orbit_buffer) const {
    const u64 buffer = engine::has_two_buffers(model_, array) ? orbit_buffer : 0;
    const u64 size = formula::bytes_of(model_.arrays[array].precision);
    return arrays_.get() + view_.array_pitch * (engine::stored_bytes_before(model_, array) + buffer * size);
  }

  // Calls move(device address, byte offset on the host, bytes) for each contiguous part of the given owners and maps.
  void for_each_contiguous_part(u32 array, Range owners, Range maps, const auto& move) const {
    flush_arrays();
    const u64 size = formula::bytes_of(model_.arrays[array].precision);
    const u64 at_once = maps.size() == view_.own_maps ? owners.size() : 1;
    for (u64 done = 0; done < owners.size(); done += at_once) {
      move(address_of(array) + ((owners.begin + done) * view_.own_maps + maps.begin) * size, done * maps.size() * size,
           at_once * maps.size() * size);
    }
  }

  // Returns `part` of a schedule as the kernels can read it. If `whole` is a list, it is uploaded on first use.
  Schedule on_device(const Schedule& part, const Schedule& whole) {
    if (whole.list() == nullptr) return part;
    const auto [list, is_new] = time_lists_.try_emplace({whole.list(), whole.list_size()});
    if (is_new) list->second = cuda::uploaded(std::vector(whole.list(), whole.list() + whole.list_size()), stream_);
    return part.with_list(list->second.get());
  }

  // Prepares the histograms of a chunk on the device.
  const HistogramTarget* upload_targets(const engine::HistogramRows& rows) {
    if (model_.histograms.empty()) return nullptr;
    histogram_rows_.reserve(rows.size());
    stream_.zero(histogram_rows_.get(), rows.size() * sizeof(u64));
    std::vector<HistogramTarget> targets = rows.targets(counts_.get(), histogram_rows_.get());
    for (size_t h = 0; h < targets.size(); ++h) targets[h].due = on_device(targets[h].due, model_.histograms[h].times);
    transfer(histogram_targets_.get(), targets.data(), histogram_targets_.bytes());
    return histogram_targets_.get();
  }

  engine::Records run(Chunk chunk, const std::function<void()>& enqueue) {
    use_device();
    const Range times{chunk.includes_t ? chunk.t : chunk.t + 1, chunk.end + 1};
    chunk.due = batch_.record_times.between(times.begin, times.end);
    for (const auto kind : {&RecordTimes::series, &RecordTimes::trajectories})
      chunk.due.*kind = on_device(chunk.due.*kind, batch_.record_times.*kind);
    const engine::HistogramRows histogram_rows(model_, layout_, batch_.systems, times);
    chunk.histograms = upload_targets(histogram_rows);
    const u64 of_systems = model_.recorded_series().size() * batch_.systems * chunk.due.series.rows();
    const u64 series_size = model_.recorded_series_values() * batch_.systems * chunk.due.series.rows();
    const u64 trajectory_size =
        model_.trajectories.size() * batch_.systems * chunk.due.trajectories.rows() * view_.selected;
    // The host buffers alternate, because the records of the previous call must stay valid during this one.
    if (!times.empty()) std::swap(host_, previous_host_);
    records_.reserve(series_size + trajectory_size);
    host_.records.reserve(series_size + trajectory_size);
    host_.histogram_rows.reserve(histogram_rows.size());
    chunk.series_records = records_.get();
    chunk.population_series_records = records_.get() + of_systems;
    chunk.trajectory_records = records_.get() + series_size;

    guarded([&] {
      launcher_->begin(chunk);
      enqueue();
      if (final_buffers_.size() > 0) launch("copy_final_orbits", {batch_.systems, 256}, view_);
      transfer(host_.records.get(), records_.get(), (series_size + trajectory_size) * sizeof(double));
      if (histogram_rows.size() > 0)
        transfer(host_.histogram_rows.get(), histogram_rows_.get(), histogram_rows.size() * sizeof(u64));
    });
    histogram_rows.add_to(sums_of_rows_, host_.histogram_rows.get());
    t_ = chunk.end;
    const auto rows = [&](const Schedule& schedule) {
      return Range{schedule.rows_before(times.begin), schedule.rows_before(times.end)};
    };
    return {rows(batch_.record_times.series),
            {host_.records.get(), of_systems},
            {host_.records.get() + of_systems, series_size - of_systems},
            rows(batch_.record_times.trajectories),
            {host_.records.get() + series_size, trajectory_size},
            histogram_rows.records(host_.histogram_rows.get())};
  }

  Program program_;
  const Model& model_;
  engine::Batch batch_;
  engine::ScalarLayout layout_;
  cuda::Stream stream_;
  cuda::DeviceBuffer<char> arrays_;
  cuda::DeviceBuffer<double> edges_, windows_, parameters_, scalar_state_, gathered_, records_;
  cuda::DeviceBuffer<u64> keys_, selection_, counts_, histogram_rows_, found_;
  cuda::DeviceBuffer<u32> final_buffers_;
  cuda::DeviceBuffer<HistogramTarget> histogram_targets_;
  // The part of the counts that comes from the rows of series. Adding to both in a kernel would double its atomics.
  std::vector<u64> sums_of_rows_;
  std::map<std::pair<const u64*, u64>, cuda::DeviceBuffer<u64>> time_lists_;  // by their address and size on the host
  cuda::PinnedBuffer<double> viewed_;
  HostBuffers host_, previous_host_;
  std::optional<PopulationBuffers> populations_;
  BatchView view_{};
  std::unique_ptr<Launcher> launcher_;
  std::unique_ptr<engine::StateSorter> sorter_;
  std::unique_ptr<QrLauncher> qr_launcher_;  // only if there are several copies
  std::optional<Localisation> localisation_;
  u64 t_ = 0;
};

}  // namespace

std::unique_ptr<Engine> make_gpu_engine(const Program& program, engine::Batch batch) {
  return std::make_unique<GpuEngine>(program, std::move(batch));
}

}  // namespace gcmap::gpu
