// Shares one process's compile jobs between the build that it waits for and its guessed builds.
//
// Each build holds a Ticket, a small file that says how many jobs it wants. The tickets' names put
// them in order: real builds, then guesses that someone waits for, then the other guesses as they
// are expected. A guess may run the jobs that the tickets before it leave over, and must stop any
// more than that. A real build never looks at the pool, so nothing here can hold it up.
#pragma once

#include <string>

#include "model/plan.hpp"
#include "model/request.hpp"
#include "storage/lease.hpp"

namespace torchmend {

struct JobPool {
  std::string prefix;  // of the paths of its files; "" if it has nowhere to keep them
  int size = 1;
  int share = 1;  // of each build, were all to run at once

  static constexpr const char* kTag = "pool";
  auto fields() { return std::tie(prefix, size, share); }
};

// The pool of this process, whose size is left at 1.
JobPool own_pool(Store& store);

// Ends a guess when its call has begun the work itself, or a likelier guess has.
class Withdrawn : public std::runtime_error {
 public:
  Withdrawn() : std::runtime_error("the real call has come") {}
};

class Ticket {
 public:
  // `place` is that of a guess among the others.
  Ticket(System& system, JobPool pool, const Request& request, const std::string& place = "");
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket() { system_.remove_tree(file_); }

  const JobPool& pool() const { return pool_; }
  bool is_awaited() const { return is_awaited_; }
  void want(int jobs);

  // The rest is for guesses, and throws Withdrawn.
  int jobs_allowed();
  // Waits until a job is allowed, and takes the lease. False if another process holds that.
  bool wait_for_turn(Lease& lease);

 private:
  void save();

  System& system_;
  JobPool pool_;
  std::string subject_;
  std::string file_;
  Lease* lease_ = nullptr;
  bool is_awaited_ = false;
  int jobs_ = 0;
};

constexpr Nanoseconds kPoolPoll = 50 * kMillisecond;

}  // namespace torchmend
