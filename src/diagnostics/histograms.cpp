// [histogram]: how often a quantity falls into each of a number of equal bins. The engines do the counting.
#include <cmath>

#include "diagnostics/diagnostic.hpp"
#include "model/lowering.hpp"
#include "study/kinds.hpp"
#include "study/limits.hpp"
#include "study/names.hpp"

namespace gcmap::diagnostics::histograms {
namespace {

constexpr std::string_view kTable = "histogram";
static_assert(study::limits::kBins <= BinFinder::kMaxBins);

void check_bins(study::Value& value) {
  if (!value.is(study::Value::Type::table))
    study::kind::refuse(value, "a table", "write { from = -1, to = 1, bins = 100 }");
  const double width = value["to"].real - value["from"].real;
  if (width <= 0 || !std::isfinite(width) || !std::isfinite(value["bins"].real / width))
    study::kind::refuse(value["to"], "a finite distance above 'from'");
}

void check_counted_names(const study::Schema& schema, const study::Value& document) {
  study::check_keys_are_quantities(schema, document, kTable, "x = { from = -1, to = 1, bins = 100 }");
}

constexpr study::Key kBinKeys[] = {
    {"from", study::kind::number, study::kRequired, "-1"},
    {"to", study::kind::number, study::kRequired, "1"},
    {"bins", study::kind::count<1, study::limits::kBins>, study::kRequired, "100"},
    {"every", study::kind::count<1, study::limits::kSteps>, study::kOptional},
};
constexpr study::TableSchema kBins{.keys = kBinKeys};
constexpr study::Key kKeys[] = {{.name = study::kAnyName, .kind = check_bins, .inline_table = &kBins}};

std::string dataset_of(const model::Histogram& histogram) { return histogram.name + "_histogram"; }
std::string series_of(const model::Histogram& histogram) { return dataset_of(histogram) + "_series"; }

class Histograms final : public Diagnostic {
 public:
  Histograms(const Study& study, const study::Value& table) : study_(study), table_(table) {}

  void add_formulas(model::Lowering& lowering) override {
    Model& model = lowering.model();
    own_ = {model.histograms.size(), model.histograms.size() + table_.items.size()};
    for (const study::Value& entry : table_.items) {
      const NodeId value = model.graph.convert(lowering.value_of(entry.key), Precision::f64);
      model::Histogram histogram{entry.key, value, {entry["from"].real, entry["to"].real, int(entry["bins"].whole)}};
      if (const study::Value* every = entry.find("every")) {
        histogram.has_series = true;
        histogram.times = {study_.transient, every->whole};
      }
      model.histograms.push_back(std::move(histogram));
    }
  }

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& model) const override {
    std::vector<io::ResultDataset> all;
    for (u64 h = own_.begin; h < own_.end; ++h) {
      const model::Histogram& histogram = model.histograms[h];
      const study::Origin origin = study::origin_of("histogram", histogram.name, table_[histogram.name].key_location);
      const Bins bins = histogram.bins;
      const auto centre = [=](u64 bin) { return bins.from + (double(bin) + 0.5) * (bins.to - bins.from) / bins.count; };
      const io::Dimension bin{histogram.name + "_bin", u64(bins.count), io::h5::Type::real, centre, origin};
      all.push_back({dataset_of(histogram), {bin}, io::h5::Type::integer, "counts over the recorded steps", origin});
      if (!histogram.has_series) continue;
      const io::Dimension t = io::time_dimension(study_, "t_" + dataset_of(histogram), histogram.times, origin);
      all.push_back({series_of(histogram), {t, bin}, io::h5::Type::integer, "counts of single steps", origin});
    }
    return all;
  }

  void take_records(const engine::ActiveBatch& active, const engine::Records& recorded,
                    RecordOutput& records) override {
    for (u64 h = own_.begin; h < own_.end; ++h) {
      const auto& [rows, counts] = recorded.histograms[h];
      if (rows.empty()) continue;
      std::vector<i64> values(counts.begin(), counts.end());
      active.workers.sum({reinterpret_cast<u64*>(values.data()), values.size()});
      records.write(series_of(active.model.histograms[h]), rows, std::move(values));
    }
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    const std::vector<u64> counts = active.read_counts();
    const u64 of_system = counts.size() / active.systems();
    for (u64 h = own_.begin; h < own_.end; ++h) {
      const model::Histogram& histogram = active.model.histograms[h];
      std::vector<i64> values;
      for (u64 system = 0; system < active.systems(); ++system) {
        const u64* first = &counts[system * of_system + active.scalar_layout.first_bin[h]];
        values.insert(values.end(), first, first + histogram.bins.count);
      }
      output.write(dataset_of(histogram), std::move(values));
    }
  }

 private:
  const Study& study_;
  const study::Value& table_;
  Range own_;  // its entries of Model::histograms, to which other diagnostics may add
};

}  // namespace

Module definition() { return {{kTable, kKeys, check_counted_names}, make<Histograms>}; }

}  // namespace gcmap::diagnostics::histograms
