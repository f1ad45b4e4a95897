// Cuts cleaned log text into Records: one for each error, and one for each other line that holds a
// rule's phrase. It works through a window of fixed size, so memory does not grow with the log.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "diagnose/parse/record.hpp"
#include "diagnose/parse/scanner.hpp"

namespace torchmend::logs {

class Parser {
 public:
  using Sink = std::function<void(const Record&)>;

  Parser(const Scanner& scanner, Sink sink) : scanner_(scanner), sink_(std::move(sink)) {}

  void feed(std::string_view text);
  void finish();
  // True once the log has shown that something failed, whether or not it says why.
  bool saw_failure() const { return saw_failure_; }

 private:
  // One message's head, if it has one, and the text up to the next head.
  struct Passage {
    Head head;
    std::size_t end = 0;
    std::size_t read_until = 0;  // a record already holds what is before this
    std::size_t command_end = 0;
    std::size_t follow_up_end = 0;
  };

  void read(bool is_last);
  void read_head(Passage& passage, Lines& lines);
  void read_flag(Passage& passage, std::size_t at, Span line);
  void read_phrase(Passage& passage, std::size_t at, Span line);
  void emit(Record record, const Head& head, std::size_t line_end, std::size_t end);

  const Scanner& scanner_;
  Sink sink_;
  std::string window_;
  std::size_t lead_in_begin_ = 0;
  std::string earlier_lead_in_;  // the part of the next error's lead-in that has left the window
  CommandLine command_;
  std::size_t step_ = 0;
  bool saw_failure_ = false;
};

}  // namespace torchmend::logs
