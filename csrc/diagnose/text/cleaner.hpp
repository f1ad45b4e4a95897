// Removes what terminals, launchers and issue trackers add to a tool's output: colour codes, line
// prefixes and hard line wraps. This is the first stage of reading a log, and it holds only one
// block in memory.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace torchmend::logs {

// The result does not depend on how the log is cut into pieces for feed().
class Cleaner {
 public:
  // Receives the text in order, with "\n" as its only line end.
  using Sink = std::function<void(std::string_view)>;

  Cleaner(bool undo_wrapping, Sink sink) : undo_wrapping_(undo_wrapping), sink_(std::move(sink)) {}

  void feed(std::string_view piece);
  void finish();

 private:
  void clean(std::string_view block);

  bool undo_wrapping_;
  Sink sink_;
  std::string pending_;
  std::string clean_;
  std::size_t last_prefix_ = 0;  // the size of what was taken off the previous line
  bool inside_line_ = false;
};

}  // namespace torchmend::logs
