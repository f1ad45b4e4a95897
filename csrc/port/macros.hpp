// Decides #if lines from the macros that the command and the project's own files define.
// Installed headers are not read, so an answer may be unknown, and then both branches count.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "port/source_file.hpp"

namespace torchmend::port {

// Empty if the value is unknown.
using Value = std::optional<std::int64_t>;

class Macros {
 public:
  void define(const std::string& name, Value value) { known_[name] = {1, value}; }
  void undefine(const std::string& name) { known_[name] = {0, 0}; }
  // For a #define or #undef in a branch that may not be taken.
  void forget(const std::string& name) { known_[name] = {}; }

  Value is_defined(std::string_view name) const { return state_of(name).is_defined; }
  Value evaluate(const SourceFile& file, Span expression) const;

  // Makes every condition but a plain number unknown.
  bool knows_nothing = false;
  // Answers __has_include.
  std::function<Value(const std::string& header)> has_header;

 private:
  struct State {
    Value is_defined;
    Value value;
  };
  class Parser;

  State state_of(std::string_view name) const;

  std::map<std::string, State, std::less<>> known_;
};

}  // namespace torchmend::port
