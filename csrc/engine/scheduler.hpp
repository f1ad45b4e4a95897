// Decides which of a build's compiles may run, in real and guessed builds alike. ninja starts them,
// and each waits at its gate (speed/gate.hpp).
//
// A compile is admitted if the free memory covers what it is expected to take, beside what those
// before it may still take. That is the most that a sibling has taken, for each of nvcc's threads.
// An expectation can be too low, so when memory runs short the newest compiles are stopped, and
// wait again. The first compile of a build that someone waits for always runs, so every build ends.
#pragma once

#include <array>
#include <vector>

#include "engine/job_pool.hpp"
#include "speed/gate.hpp"
#include "toolchain/machine.hpp"
#include "toolchain/process_table.hpp"

namespace torchmend {

class Scheduler {
 public:
  struct Limits {
    int jobs = 1;
    int threads = 1;  // those that torchmend gives each nvcc
  };

  // Tells the ticket what the `steps` want. The gates' files will go into `folder`.
  Scheduler(Machine& machine, Ticket& ticket, const std::vector<Step>& steps, Limits limits,
            const std::string& folder);

  // Edits the same steps, and their environment. `gate` is the command that starts one.
  void add_gates(const Strings& gate, std::vector<Step>& steps, Environment& environment);
  // To be called often while the steps run. Throws Withdrawn.
  void poll();
  // After a failure, as in ninja, nothing new is started.
  void admit_no_more() { is_closed_ = true; }
  // True once that leaves only compiles that will wait for ever.
  bool is_stuck() const;
  // Their places among the steps, as of the last poll().
  std::vector<std::size_t> running_steps() const;
  int stops_for_memory() const { return stops_for_memory_; }

 private:
  enum class State { running, held, not_started, ended };  // in the order of their claims
  struct Compile {
    std::size_t step = 0;
    bool runs_nvcc = false;
    int processes = 1;
    State state = State::not_started;
    Gate gate;
    std::int64_t used = 0;
    std::int64_t peak = 0;
  };
  // Of the C++ compiles, or of nvcc's.
  struct Siblings {
    std::int64_t peak = 0;  // for one process
    bool has_ended = false;
  };

  void read_gates();
  void measure();
  void decide();
  void hold(Compile& compile, bool is_held);
  std::int64_t expected_of(const Compile& compile) const;
  Siblings& siblings_of(const Compile& compile) { return siblings_.at(compile.runs_nvcc ? 1 : 0); }

  System& system_;
  Ticket& ticket_;
  Limits limits_;
  std::string prefix_;
  std::int64_t first_estimate_;
  ProcessTable processes_;
  std::vector<Compile> compiles_;
  std::array<Siblings, 2> siblings_;
  Nanoseconds next_poll_ = 0;
  bool is_open_ = false;
  bool is_closed_ = false;
  int stops_for_memory_ = 0;
};

}  // namespace torchmend
