// Builds again with the full headers if narrowing may have cut a definition that was needed. That
// shows only as an undefined symbol at the link or the load, after the launcher has accepted the
// object. If the full headers help, later builds of the same plan start with them.
#pragma once

#include "engine/attempt.hpp"

namespace torchmend {

class NarrowingFallback {
 public:
  NarrowingFallback(Machine& machine, const Rows& plan_facts);

  bool needs_full_headers() const { return is_known_ || is_trying_; }
  // Asks for a repeat of an attempt that the full headers might mend.
  void review(Attempt& attempt);

 private:
  Machine& machine_;
  std::string key_;
  bool is_known_;
  bool is_trying_ = false;
};

}  // namespace torchmend
