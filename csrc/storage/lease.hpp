// Lets one process build while the others wait. It only saves work: with a broken lease, several
// build at once and each still gets the right result.
//
// A lease is a file made with O_EXCL, which works across hosts where flock does not. Its owner
// appends to it twice a second. Waiters time the silence by their own clock, so clocks need not
// agree. A silent owner may still be alive, so the waiters do not reuse its file; they race to
// create the file with the next generation number.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "storage/store.hpp"

namespace torchmend {

constexpr Nanoseconds kLeaseSilence = 5 * kSecond;

struct LeaseOwner {
  std::string token;
  std::string description;  // "process 4711 on node3"
  bool is_guess = false;
};

class Lease {
 public:
  Lease(Store& store, std::string key) : store_(store), key_(std::move(key)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // True if this process is to build. Otherwise it returns once the owner has a result, has
  // finished or has gone quiet; look for the result, then call again. `on_wait` is called once for
  // each owner, and with every heartbeat of a guess.
  bool acquire_or_wait(const std::function<void(const LeaseOwner&)>& on_wait);
  // Never waits: returns false if another process holds the lease.
  bool acquire_if_free();
  // The same for a guessed build. A process that waits for such a lease marks its file, and
  // is_awaited() then returns true.
  bool acquire_for_guess();
  bool is_awaited();
  // Wakes the waiters to look for a result, while the lease is kept.
  void announce_result();
  const std::string& key() const { return key_; }
  const std::string& token() const { return token_; }

 private:
  std::string file(int generation);
  bool try_acquire();
  void wait(const std::function<void(const LeaseOwner&)>& on_wait);

  Store& store_;
  std::string key_;
  std::string base_;
  std::string token_;
  std::string role_;
  int generation_ = 0;
  std::string last_announcement_;
  std::thread heart_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_ending_ = false;
};

}  // namespace torchmend
