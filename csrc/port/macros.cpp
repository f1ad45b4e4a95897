#include "port/macros.hpp"

#include "util/text.hpp"

namespace torchmend::port {
namespace {

constexpr int kDeepestNesting = 64;
// No version number is larger, and two values of this size can be multiplied safely.
constexpr std::int64_t kLargestValue = std::int64_t{1} << 31;

bool is_of_another_platform(std::string_view name) {
  return starts_with_any(name, {"__HIP", "_WIN", "_MSC_", "__APPLE__", "__MINGW", "__CYGWIN",
                                "__ANDROID", "__CUDACC_RTC__", "__MUSA"});
}

bool may_be_installed(std::string_view name) {
  const bool is_include_guard = ends_with_any(name, {"_H", "_H_", "_H__", "_HPP", "_CUH", "_CUH_"});
  return !is_include_guard &&
         starts_with_any(name, {"_", "AT_", "C10_", "TORCH_", "CAFFE2_", "CUDA", "CUB", "CUDNN",
                                "CUSPARSE", "CCCL", "THRUST_", "NCCL", "PY", "NPY_"});
}

int precedence_of(std::string_view operation) {
  if (operation == "||") return 1;
  if (operation == "&&") return 2;
  if (is_one_of(operation, {"==", "!="})) return 3;
  if (is_one_of(operation, {"<", ">", "<=", ">="})) return 4;
  if (is_one_of(operation, {"+", "-"})) return 5;
  return is_one_of(operation, {"*", "/", "%"}) ? 6 : 0;
}

Value combine(std::string_view operation, Value left, Value right) {
  if (operation == "||" && (left.value_or(0) != 0 || right.value_or(0) != 0)) return 1;
  if (operation == "&&" && (left == 0 || right == 0)) return 0;
  if (!left || !right || std::max(std::abs(*left), std::abs(*right)) > kLargestValue) return {};
  const auto a = *left;
  const auto b = *right;
  if (operation == "||") return 0;
  if (operation == "&&") return 1;
  if (operation == "+") return a + b;
  if (operation == "-") return a - b;
  if (operation == "*") return a * b;
  if (operation == "/") return b == 0 ? Value() : a / b;
  if (operation == "%") return b == 0 ? Value() : a % b;
  if (operation == "!=") return a != b;
  return (a < b && operation.front() == '<') || (a > b && operation.front() == '>') ||
         (a == b && operation.back() == '=');
}

Value number_in(std::string_view word) {
  const auto digits = word.substr(0, word.find_first_of("uUlL"));
  const bool is_decimal = std::all_of(digits.begin(), digits.end(), is_digit) &&
                          (digits.size() == 1 || digits.front() != '0');
  return is_decimal ? leading_number(digits) : Value();
}

}  // namespace

class Macros::Parser {
 public:
  Parser(const Macros& macros, const SourceFile& file, Span span)
      : macros_(macros), file_(file), at_(span.first), end_(span.last) {}

  Value whole() {
    const auto value = binary(1, 0);
    return at_ == end_ ? value : Value();
  }

 private:
  std::string_view peek() const { return at_ < end_ ? file_[at_] : ""; }

  bool accept(std::string_view token) {
    if (peek() != token) return false;
    ++at_;
    return true;
  }

  std::string_view operation() const {
    return peek() == "and" ? "&&" : peek() == "or" ? "||" : peek();
  }

  Value binary(int least, int depth) {
    auto left = operand(depth);
    for (auto next = operation(); precedence_of(next) >= least; next = operation()) {
      ++at_;
      left = combine(next, left, binary(precedence_of(next) + 1, depth));
    }
    return left;
  }

  Value operand(int depth) {
    if (at_ >= end_ || depth > kDeepestNesting) return {};
    if (accept("!") || accept("not")) return combine("==", operand(depth + 1), 0);
    if (accept("-")) return combine("-", 0, operand(depth + 1));
    if (accept("(")) {
      const auto value = binary(1, depth + 1);
      return accept(")") ? value : Value();
    }
    if (accept("defined")) {
      const bool has_brackets = accept("(");
      const auto value = macros_.is_defined(file_[at_++]);
      return !has_brackets || accept(")") ? value : Value();
    }
    const auto word = file_[at_++];
    if (is_digit(word.front())) return number_in(word);
    if (peek() == "(") return call(word);
    if (word == "true") return 1;
    return file_.is_word(at_ - 1) ? macros_.state_of(word).value : Value();
  }

  Value call(std::string_view function) {
    const auto close = file_.closer_of(at_).value_or(end_);
    const auto operand = file_.text_of({at_ + 1, close});
    at_ = close + 1;
    if (function != "__has_include" || operand.size() < 3 || !macros_.has_header ||
        macros_.knows_nothing)
      return {};
    return macros_.has_header(std::string(operand.substr(1, operand.size() - 2)));
  }

  const Macros& macros_;
  const SourceFile& file_;
  std::size_t at_;
  std::size_t end_;
};

Macros::State Macros::state_of(std::string_view name) const {
  if (knows_nothing) return {};
  if (const auto found = known_.find(name); found != known_.end()) return found->second;
  return may_be_installed(name) && !is_of_another_platform(name) ? State{} : State{0, 0};
}

Value Macros::evaluate(const SourceFile& file, Span expression) const {
  return Parser(*this, file, expression).whole();
}

}  // namespace torchmend::port
