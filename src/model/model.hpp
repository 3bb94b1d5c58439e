// A study's formulas as the engines run them: one graph of operations, and the list of passes that make up a step.
//
// A run begins with the start pass. Then, for t = 0, 1, 2, ..., the engine runs each of the other passes that is due at
// t, in order. From the end of the transient on, it then adds each series to its statistics, and takes the records that
// are due. `Pass` says what happens within a pass.
//
// The step of a flow has several stages. Stage 0 is the whole step t, as above. Each further stage runs the update pass
// again, and the other passes that fields need, but takes no records and leaves the histories as they are. So the
// update pass of t + 1 continues from the last stage of t. Temporaries hold what one stage hands to the next. They have
// no meaning at stage 0, so they are no part of a system's state.
//
// Each system of a chain is such a run, and counts t from 0. Its start pass takes over the state of the system before
// it (see Model::carry_over).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formula/graph.hpp"
#include "kernels/shared/bins.hpp"
#include "kernels/shared/reduction.hpp"
#include "kernels/shared/step.hpp"
#include "study/study.hpp"

namespace gcmap::model {

// One number for each map. The nodes `initial` and `next` have the array's precision, and may have any scope.
struct Array {
  enum class Role { state, quenched, accumulator, tangent, temporary, tangent_temporary };  // see accumulator.hpp

  std::string name;
  Role role = Role::state;
  Precision precision = Precision::f64;
  std::optional<NodeId> initial;  // absent if the values come from `source`
  std::optional<study::FileInput> source;
  std::optional<NodeId> next;  // absent if the array is constant in time
  u32 start_round = 0;         // the first of Model::start_rounds in which `initial` is known
  std::string owner;           // for a temporary, the name of the variable that it serves

  [[nodiscard]] bool is_temporary() const { return role == Role::temporary || role == Role::tangent_temporary; }
  [[nodiscard]] bool is_per_copy() const { return role == Role::tangent || role == Role::tangent_temporary; }
};

// A sum, minimum or maximum over all maps of a system, or of each population. `mean`, `var` and `where=` are expressed
// through these (see reducer.hpp). The term has the model's precision, and may have any scope.
struct Reduction {
  Combine kind = Combine::sum;
  NodeId term = 0;
  bool at_start = false;  // computed once, from the initial state
  bool by_population = false;
  // Whether its result matters only at stage 0 of the t that Model::lookahead divides. An engine may skip it elsewhere.
  bool is_periodic = false;
};

// For each map, the mean of a term over the maps that are at most `radius` away on the ring. kernels/shared/window.hpp
// gives the order of that sum.
struct Window {
  NodeId term = 0;    // a double, of any scope
  NodeId radius = 0;  // fixed for the system
};

// The weights with which the populations feel each other.
struct Matrix {
  std::string name;
  // A formula of Op::map_index, which here counts the entries row by row.
  std::optional<NodeId> formula;
  // The entries, if they are the same for all systems. Those of a formula are kept, since they can take seconds.
  std::shared_ptr<const std::vector<double>> listed;
  std::vector<u64> listed_inputs;  // for a formula, the inputs_of() those entries
  bool differs_between_systems = false;
};

// One double for each system and step, or for each of its populations, which the maps' updates may use.
struct Field {
  enum class Role { computed, common_variable, temporary, stage_history };  // see stage_history.hpp

  std::string name;
  NodeId value = 0;
  NodeId before = 0;  // its value before t = 0
  u64 history = 1;    // the number of values kept: a power of two above the longest delay in the sweep
  // False for those that gcmap adds for its own use. Only the study's fields show that a system has diverged.
  bool is_in_study = true;
  bool is_carried_over = true;       // whether the next system of a chain keeps its history, or starts with `before`
  bool is_delayed_in_study = false;  // whether the study's own formulas read it with past()
  Role role = Role::computed;
  bool by_population = false;
  // All but the computed fields are "stepped": they get this value in the update pass, from the scalars before it. So
  // they are known before the pass's reductions, and their `value` is just their own node. At t = 0 they keep `before`.
  std::optional<NodeId> next;
  std::optional<u32> owner;  // of a temporary or a stage's history: the field that it serves
};

// A named double that belongs to the whole system or to each population, and not to a single map.
struct Scalar {
  std::string name;
  NodeId value = 0;
  study::Origin origin;
  bool is_in_study = true;  // false for a series that a diagnostic adds for its own use
};

// One call of a random function, such as `normal`, in a formula. A draw of Scope::step is common to the whole system.
struct RandomStream {
  u64 id = 0;             // a hash of the entry's name and of the index of the call within the entry
  bool at_start = false;  // drawn once, for the step kBeforeStart
  bool per_copy = false;  // differs between the copies of a system
};

// A value is counted once for each map, for each population, or for the whole system, according to its scope.
struct Histogram {
  std::string name;
  NodeId value = 0;  // a double
  Bins bins;
  bool has_series = false;  // whether the counts of each single step are recorded too
  Schedule times;           // at which it is counted; `build_model` sets them for a histogram without a series
  double due_share = 1;     // the fraction of the run's steps that these are, for estimates of time
};

// A value of each map that is recorded against time: a state variable, or a formula that no array holds.
struct Trajectory {
  std::string name;
  std::optional<u32> array;
  NodeId value = 0;  // the formula, as a double; unused if there is an array
};

// A number that is an input of each system.
struct Parameter {
  std::string name;
  double value = 0;
  std::optional<study::SweptParameter> swept;  // if set, it gives the value instead of `value`

  [[nodiscard]] double at(const study::Point& point) const { return swept ? swept->at(point) : value; }
};

// The arrays and fields that hold a model's tangent vector. The vector grows or shrinks exponentially, so it is stored
// divided by a power of two, which is adjusted to prevent overflow and underflow.
struct Tangent {
  struct Part {
    u32 field = 0;
    std::vector<NodeId> delays;   // the delays with which past() reads the field, or its owner
    bool is_stepped = false;      // if so, the values that are components of the vector begin with the present one
    std::string common_variable;  // its name, if it belongs to one
  };

  std::vector<std::string> variables;  // the names of the perturbed variables of the maps
  std::vector<u32> arrays;             // for each of those; they are consecutive
  std::vector<Part> fields;            // without the temporaries
  u32 squares = 0;                     // the field that sums the squares of the arrays
  u32 scale = 0;                       // the field that holds the factor by which the step from t rescales the arrays
  u32 exponent = 0;  // the field whose value e at t means that the values at t + 1 are stored divided by 2^e

  u64 every = 1;     // the steps between two QR decompositions, if there are several vectors
  u64 interval = 0;  // the steps of one finite-time exponent, or 0 if there are none

  // For messages: the operations whose slope can be infinite, such as "sqrt in update.x (study.toml:4:6)".
  std::vector<std::string> singularities;
  std::vector<std::string> saturations;  // likewise, the operations whose slope is never 0 but can round to 0
};

struct Assignment {
  u32 array = 0;
  NodeId value = 0;
};

// What ends a system before the last t; see stop.hpp.
struct Stop {
  NodeId holds = 0;                // 1 or 0; it is tested after the records of each t from the end of the transient on
  std::vector<NodeId> conditions;  // any of which makes it hold
  // These take the place of the update pass's assignments in the step from that t. They change only the accumulators.
  std::vector<Assignment> last_update;
};

// One loop over all maps of a system, and the work for the whole system that follows it. Its parts run in the order of
// the members below. Each list holds indices into the Model's list of the same name.
struct Pass {
  When when = When::start;
  // The start pass assigns the initial values one after the other, so each may use the arrays before it. The update
  // pass computes all new values from the arrays and fields of the stage before, and skips this at t = 0. Later passes
  // have none.
  std::vector<Assignment> assignments;
  std::vector<u32> halo_values;  // computed for each map, and sent to its neighbours; only in the update pass
  std::vector<u32> windows;      // their terms are computed for each map, and summed; only in the update pass
  // Those that count a value of each map, each at its own times. The update pass has those that need no result of their
  // step, so that an engine can count them while it has the maps at hand. The CPU engine counts all after the passes.
  std::vector<u32> histograms;
  std::vector<u32> trajectories;  // the formulas among them, which are computed only for the recorded maps
  // Their terms are computed for each map, and combined over all ranks. Those by population come first, and the
  // periodic ones last.
  std::vector<u32> reductions;
  // Computed from the reductions, and stored in their histories. The start pass fills each history with `before`.
  std::vector<u32> fields;
};

struct Model {
  Graph graph;
  std::vector<std::string> origins;      // for messages, the entry that each node of the study's own formulas came from
  Precision precision = Precision::f64;  // of the state, and of a reduction's operations within a tile

  std::vector<Parameter> parameters;
  std::vector<RandomStream> streams;
  std::vector<Array> arrays;
  std::vector<NodeId> halo_values;  // what neighbours see of a map, in the model's precision or in double
  int halo_width = 0;               // the largest |offset| of a `neighbour`
  std::vector<Window> windows;
  u64 populations = 0;  // their number, or 0 if no value depends on them
  std::vector<Matrix> matrices;
  std::vector<Reduction> reductions;
  std::vector<Field> fields;  // each after the fields that it uses
  std::vector<Pass> passes;   // `build_passes` derives them from the other members

  // An initial value may use a reduction of other initial values. The start pass is repeated until all are known.
  u32 start_rounds = 1;
  // In a chain, these take the place of the start pass's assignments for all systems but the first.
  std::optional<std::vector<Assignment>> carry_over;
  std::optional<Stop> stop;

  std::vector<Scalar> series;  // the study's fields, common variables and observables; the recorded ones first
  u64 unrecorded_series = 0;   // how many have only their statistics
  std::vector<Scalar> population_series;  // likewise, those with a value for each population
  u64 unrecorded_population_series = 0;
  std::vector<Trajectory> trajectories;  // the arrays first
  std::vector<Histogram> histograms;
  std::vector<Scalar> derived;    // the parameters that are formulas of swept ones
  double trajectory_share = 0;    // the fraction of the run's steps with trajectories, for estimates of time
  bool has_listed_times = false;  // whether any schedule of its records may be a list

  // The study's fields are true sums at each t that this divides. In between they are predicted (see lookahead.hpp).
  u32 lookahead = 1;
  u32 stages = 1;                  // of a step; see integrator.hpp
  std::vector<std::string> jumps;  // for messages, the entries of [reset] that do more than wrap a phase around

  // Each system runs as this many consecutive members of a batch, one for each tangent vector. They share all other
  // arrays, which are called the orbit. Each copy computes the orbit for itself, but only the first stores it, and only
  // the first takes records, statistics and histograms.
  u64 copies = 1;
  std::optional<Tangent> tangent;

  [[nodiscard]] std::span<const Scalar> recorded_series() const {
    return std::span(series).first(series.size() - unrecorded_series);
  }
  [[nodiscard]] std::span<const Scalar> recorded_population_series() const {
    return std::span(population_series).first(population_series.size() - unrecorded_population_series);
  }
  // The number of values that all series of a system record at one time.
  [[nodiscard]] u64 recorded_series_values() const {
    return recorded_series().size() + populations * recorded_population_series().size();
  }
  // The number of values that the field has at one time.
  [[nodiscard]] u64 width_of(const Field& field) const { return field.by_population ? populations : 1; }
  // Whether a map reads values of its step that belong to other maps than its neighbours, and not to the whole system.
  // Passes of such a model cannot be deferred, since later steps overwrite those values.
  [[nodiscard]] bool has_windows_or_populations() const { return !windows.empty() || populations > 0; }
  [[nodiscard]] std::span<const u32> reductions_by_population(const Pass& pass) const;
  [[nodiscard]] u64 most_reductions_by_population() const;  // of any one pass
  // The index of the array with this name and role. Throws std::out_of_range if there is none.
  [[nodiscard]] u32 array_index(std::string_view name, Array::Role role) const;
  // The arrays that are not temporaries: all that a system needs in order to continue.
  [[nodiscard]] std::vector<u32> lasting_arrays() const;
  // How many times a system has the array: once for each copy if it is a tangent array, and otherwise once.
  [[nodiscard]] u64 copies_of(u32 array) const { return arrays[array].is_per_copy() ? copies : 1; }
  // The passes that follow the update pass.
  [[nodiscard]] std::span<const Pass> later_passes() const { return std::span(passes).subspan(kUpdatePass + 1); }
  // The reductions of the update pass that are not periodic. A flow has them at every stage.
  [[nodiscard]] std::span<const u32> reductions_at_every_step() const;
  // Whether no field needs a reduction at the t that `lookahead` does not divide. Those of a tangent vector do.
  [[nodiscard]] bool predicts_all_fields() const { return lookahead > 1 && !tangent; }
};

// Evaluates a node for one system of the sweep. The node's scope must be at most Scope::system.
double value_at(const Model& model, NodeId id, const study::Point& point);

}  // namespace gcmap::model

// Most of the code uses this type, so it is also available without its namespace.
namespace gcmap {
using model::Model;
}  // namespace gcmap
