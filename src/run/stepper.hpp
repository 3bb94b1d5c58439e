// Takes one rank's systems through their steps, wave after wave, and hands what they give to the clerk.
#pragma once

#include <array>
#include <deque>

#include "io/sources.hpp"
#include "plan/division.hpp"
#include "run/checkpoints.hpp"
#include "run/clerk.hpp"
#include "run/pacer.hpp"

namespace gcmap {

// Of the stepping alone.
struct Tally {
  double updates = 0;
  double seconds = 0;
};

// What lasts as long as the run.
struct Workshop {
  const Study& study;
  const Model& model;
  Device& device;
  World world;
  int threads;  // for the analysis
  const Sources& sources;
  const ResultFile& result;
  Checkpoints& checkpoints;
  Progress& progress;
};

class Stepper {
 public:
  // `ledger` is what the division was made from.
  Stepper(Workshop shop, const Division& division, std::span<const Standing> ledger);

  // Until all is done, which it returns, or until a pause or a checkpoint is due. It always gets somewhere.
  bool work(Clerk& clerk);
  // Between shifts. Collective.
  void write_checkpoint();

  [[nodiscard]] Tally tally() const { return tally_; }
  // Of the systems that this rank leads.
  [[nodiscard]] QrReport qr_report() const;

 private:
  bool agree_to_pause(Clerk& clerk);
  bool open_wave(Clerk& clerk);
  bool load_wave(Clerk& clerk, bool is_stored);
  void step_chunk(Clerk& clerk);
  void deliver(Clerk& clerk, const Records& records);
  void close_wave(Clerk& clerk);
  [[nodiscard]] double updates_in(u64 steps) const;

  Workshop shop_;
  std::deque<Stint> stints_;        // what is yet to be opened
  std::vector<Standing> settled_;   // done by the last checkpoint
  std::vector<Standing> finished_;  // done since

  std::unique_ptr<Wave> wave_;
  std::unique_ptr<Wave> retired_;  // the one before, whose records may still be on their way
  Clerk::Ticket retired_ticket_ = 0;
  std::array<Clerk::Ticket, 2> deliveries_{};  // of the engine's last two records, the older first

  std::array<Pacer, 2> pacers_;  // for the transient, and for the steps after it
  Load paced_;                   // what they have learnt from
  u64 steps_to_checkpoint_ = 0;
  Tally tally_;
  QrReport qr_report_;  // of the waves that are closed
};

}  // namespace gcmap
