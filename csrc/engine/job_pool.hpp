// Shares one process's compile jobs and memory between its real and its guessed builds.
//
// Each build holds a Ticket, a small file that says what it wants. The tickets' names put them in
// order: real builds, then guesses that someone waits for, then the other guesses as they are
// expected. A guess may have what the tickets before it leave over, and must stop any compile
// beyond that. So a real build counts the memory of guesses as free, and they cannot hold it up.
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

struct Demand {
  int jobs = 0;
  std::int64_t used = 0;      // the memory that its compiles hold
  std::int64_t promised = 0;  // what they are expected to take beyond that
};

// What the other builds leave to one.
struct Share {
  int jobs = 0;
  Demand ahead;                  // of all that come before it
  std::int64_t reclaimable = 0;  // the memory that the guesses after it hold
};

class Ticket {
 public:
  // `place` is that of a guess among the others.
  Ticket(System& system, JobPool pool, const Request& request, const std::string& place = "");
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket() { system_.remove_tree(file_); }

  const JobPool& pool() const { return pool_; }
  bool is_guess() const { return is_guess_; }
  // True for a real build, and for a guess whose call has come.
  bool is_awaited() const { return is_awaited_; }
  void want(Demand demand);
  // These two throw Withdrawn.
  Share share();
  // Waits until a job is allowed, and takes the lease. False if another process holds that.
  bool wait_for_turn(Lease& lease);

 private:
  void save();

  System& system_;
  JobPool pool_;
  std::string subject_;
  std::string file_;
  Lease* lease_ = nullptr;
  bool is_guess_;
  bool is_awaited_;
  Demand demand_;
};

}  // namespace torchmend
