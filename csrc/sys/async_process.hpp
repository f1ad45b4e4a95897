// A child process that runs while its caller goes on. Destroying the object stops it.
#pragma once

#include <atomic>
#include <future>

#include "sys/system.hpp"

namespace torchmend {

class AsyncProcess {
 public:
  AsyncProcess(System& system, Invocation invocation) {
    invocation.on_output = [this](std::string_view) {
      if (must_stop_) throw std::runtime_error("stopped");
    };
    exit_ =
        std::async(std::launch::async, [&system, invocation] { return system.run(invocation); });
  }
  AsyncProcess(const AsyncProcess&) = delete;
  AsyncProcess& operator=(const AsyncProcess&) = delete;
  ~AsyncProcess() { must_stop_ = true; }

  bool has_ended() const {
    return exit_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }
  // Waits for the process to end. Rethrows any exception from System::run().
  const Exit& exit() const { return exit_.get(); }

 private:
  std::atomic<bool> must_stop_{false};
  std::shared_future<Exit> exit_;  // last, as its destructor waits for the thread
};

}  // namespace torchmend
