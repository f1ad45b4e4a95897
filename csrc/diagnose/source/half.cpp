// Recognises errors from torch's macros that hide the operators and conversions of half types.
#include "diagnose/source/compile_error.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kOperators = "__CUDA_NO_HALF_OPERATORS__";
constexpr std::string_view kPairOperators = "__CUDA_NO_HALF2_OPERATORS__";
constexpr std::string_view kConversions = "__CUDA_NO_HALF_CONVERSIONS__";
constexpr std::string_view kBfloatConversions = "__CUDA_NO_BFLOAT16_CONVERSIONS__";

enum class Type { other, number, half, half2, bfloat16 };

Type type_named(std::string_view text) {
  const auto words = split(text, " &");
  for (const auto& word : words) {
    if (word == "const" || word == "volatile") continue;
    if (starts_with(after(text, word), " * ") || ends_with(text, word + " *")) break;
    if (is_one_of(word, {"half", "__half", "nv_half", "__nv_half"})) return Type::half;
    if (is_one_of(word, {"half2", "__half2", "nv_half2", "__nv_half2"})) return Type::half2;
    if (is_one_of(word, {"nv_bfloat16", "__nv_bfloat16"})) return Type::bfloat16;
    const bool is_number = is_one_of(word, {"float", "double", "int", "unsigned", "long", "short",
                                            "bool", "char", "signed", "size_t"}) ||
                           (starts_with_any(word, {"int", "uint"}) && ends_with(word, "_t"));
    return is_number ? Type::number : Type::other;
  }
  return Type::other;
}

std::string_view macro_for_conversion(Type a, Type b) {
  if (a == Type::number) std::swap(a, b);
  if (b != Type::number) return "";
  if (a == Type::half) return kConversions;
  return a == Type::bfloat16 ? kBfloatConversions : "";
}

bool is_lifted(const Record& record, std::string_view macro) {
  return contains(record.command->facts().half_macros_off, macro);
}

std::string_view macro_for_operator(const Record& record, std::string_view symbol, Type left,
                                    Type right) {
  if (left == Type::other && symbol.size() <= 2 && right != Type::number) left = right;  // unary
  // Half has no logical operators of its own; they work through its conversion to bool.
  if (is_one_of(symbol, {"!", "&&", "||"})) {
    return macro_for_conversion(left == Type::number ? right : left, Type::number);
  }
  if (left == right && symbol != "=") {
    if (left == Type::half) return kOperators;
    return left == Type::half2 ? kPairOperators : "";
  }
  const auto macro = macro_for_conversion(left, right);
  return macro == kConversions && symbol != "=" && is_lifted(record, macro) ? kOperators : macro;
}

std::string_view macro_to_blame(const Record& record) {
  const auto find = [&](std::string_view pattern) {
    return find_pattern(record.from_message(), pattern, record.message().size());
  };
  if (const auto match = find("no operator {w} matches these operands{}types are: {}")) {
    const std::string symbol(match->holes[0]);
    const auto operands = " " + std::string(match->holes[2]) + " ";
    const auto left = trim(before(operands, " " + symbol + " "));
    if (!left.empty() && type_named(left) == Type::other) return "";
    const auto right = type_named(after(operands, " " + symbol + " "));
    return macro_for_operator(record, symbol, type_named(left),
                              symbol == "++" || symbol == "--" ? type_named(left) : right);
  }
  if (const auto match = find("invalid operands to binary expression ({w} and {w}")) {
    return macro_for_operator(record, "+", type_named(match->holes[0]),
                              type_named(match->holes[1]));
  }
  if (const auto match =
          find("no instance of constructor {w} matches the argument list{}are: ({})")) {
    return macro_for_conversion(type_named(before(match->holes[0], "::")),
                                type_named(match->holes[2]));
  }
  for (const std::string_view pattern :
       {"no suitable conversion function from {w} to {w}", "exists to convert from {w} to {w}",
        "no suitable user-defined conversion from {w} to {w}",
        "no viable conversion from {w} to {w}",
        "cannot convert {w} to {w} without a conversion operator",
        "no matching conversion for functional-style cast from {w} to {w}",
        "no matching conversion for static_cast from {w} to {w}"}) {
    if (const auto match = find(pattern)) {
      return macro_for_conversion(type_named(match->holes[0]), type_named(match->holes[1]));
    }
  }
  // With its operators hidden, the type falls back on its many conversions.
  if (const auto match = find("more than one conversion function from {w} to a built-in")) {
    return type_named(match->holes[0]) == Type::half ? kOperators : "";
  }
  if (const auto match = find("value of type {w} is not contextually convertible to `bool`")) {
    return macro_for_conversion(type_named(match->holes[0]), Type::number);
  }
  return "";
}

bool is_in_force(const Record& record, std::string_view macro) {
  const auto& facts = record.command->facts();
  return !is_lifted(record, macro) && (!facts.shows_whole_nvcc_call || facts.defines_half_macros);
}

bool name_macro(const std::string& macro, Clue& clue) {
  const bool is_operator = ends_with(macro, "OPERATORS__");
  clue.diagnostic.help = formatted("add -U{} to the nvcc flags", macro);
  return clue.name(Code::half_operators_disabled, macro,
                   formatted("the code uses {} that torch hides with {}",
                             is_operator ? "an operator" : "a conversion", macro));
}

// True for nvcc's "expression must have bool type" or "arithmetic type", which do not name the
// actual type.
bool wants_number(const Record& record) {
  const auto match =
      find_pattern(record.from_message(), "expression must have {w}", record.message().size());
  return match && is_one_of(match->holes[0], {"bool", "arithmetic"});
}

// For an error that names no type, looks for one in the quoted code and the template's arguments.
bool explain_unnamed_type(const Record& record, Clue& clue) {
  const auto context = before(record.from_message(), " note #");
  for (const auto& word : split(context, " ()[]<>,;=&*{}!`")) {
    const std::string macro(macro_for_conversion(type_named(word), Type::number));
    if (starts_with(word, "__") && !macro.empty() && is_in_force(record, macro)) {
      return name_macro(macro, clue);
    }
  }
  if (!is_in_force(record, kConversions)) return false;
  Clue other = clue;
  name_macro(std::string(kConversions), other);
  clue.beside_half_error = std::move(other.diagnostic);
  clue.diagnostic.help =
      formatted("if the value is a half, add -U{} to the nvcc flags; otherwise correct the code",
                std::string(kConversions));
  return false;
}

}  // namespace

bool explain_half_error(const Record& record, Clue& clue) {
  if (wants_number(record)) return explain_unnamed_type(record, clue);
  if (!contains_any(record.from_message(), {"half", "bfloat16"})) return false;
  const std::string macro(macro_to_blame(record));
  if (macro.empty()) return false;
  if (is_in_force(record, macro)) return name_macro(macro, clue);
  return ends_with(macro, "OPERATORS__") && record.command->facts().lowest_target > 0 &&
         blame_architecture(record, "__half", 53, clue);
}

}  // namespace torchmend::logs
