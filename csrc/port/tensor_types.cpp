#include "port/tensor_types.hpp"

#include <utility>

#include "util/format.hpp"

namespace torchmend::port {
namespace {

bool takes_sizes_first(std::string_view function) {
  return is_one_of(function, {"zeros", "ones", "empty", "full", "rand", "randn"});
}

bool is_factory(std::string_view function) {
  return takes_sizes_first(function) || is_one_of(function, {"arange", "range", "eye", "linspace",
                                                             "logspace", "randperm", "randint"});
}

// The function of namespace `at` that stands for a type's method; "" if there is none.
std::string_view function_for(std::string_view method, std::size_t arguments) {
  if (method == "tensor") return arguments < 2 ? "empty" : arguments == 2 ? "empty_strided" : "";
  if (method == "tensorFromBlob") return "from_blob";
  if (method == "scalarTensor") return "scalar_tensor";
  return is_factory(method) ? method : "";
}

// The number of steps was 100 by default, and has no default now.
const char* default_steps(std::string_view function, std::size_t arguments) {
  return is_one_of(function, {"linspace", "logspace"}) && arguments == 2 ? ", 100" : "";
}

// Today's functions take the sizes first, so sizes in second place show an old call even where
// the type cannot be seen. Braces around a device are today's options.
bool is_list_of_sizes(const SourceFile& file, Span argument) {
  const auto text = file.text_of(argument);
  if (ends_with(text, ".sizes()")) return true;
  return starts_with(text, "{") && file.arguments_at(argument.first).size() > 1 &&
         !contains_any(text, {"kCUDA", "kCPU", "Device", "device"});
}

// Whether the expression is an element of a declared tensor, or a reduction to one element.
bool is_one_element(const SourceFile& file, Span expression) {
  if (expression.first >= expression.last) return false;
  const auto method = expression.last - 3;
  if (file[method - 1] == "." && file[method + 1] == "(" && file[method + 2] == ")") {
    return is_one_of(file[method], {"sum", "mean", "max", "min", "prod", "norm", "any", "all"});
  }
  auto end = expression.first + 1;
  while (file[end] == "[") end = file.closer_of(end).value_or(end) + 1;
  const auto origin = end == expression.last ? origin_of(file, expression.first) : std::nullopt;
  return origin && file[*origin - (file[*origin - 1] == "&" ? 2 : 1)] == "Tensor";
}

// TorchScript's class of types has the name today, and is used through other methods.
bool is_old_class_at(const SourceFile& file, std::size_t at) {
  if (file[at] != "Type" || file[at + 1] != "&" || file[at - 1] != "::") return false;
  const auto is_used_with = [&](const char* method) {
    return contains(file.text, formatted("{}.{}", file[at + 2], method));
  };
  const auto methods = {"kind", "cast", "expect", "str", "isSubtype", "repr_str", "annotation_str"};
  return is_one_of(file[at - 2], {"at", "torch"}) &&
         std::none_of(methods.begin(), methods.end(), is_used_with);
}

class CallFinder {
 public:
  explicit CallFinder(Uses& uses) : uses_(uses) {}

  void find_at(const Place& place) {
    const auto& [file, index, at] = place;
    if (is_old_class_at(file, at)) {
      add(place, "at::Type", {replacing(file, {at, at + 1}, "DeprecatedTypeProperties")});
    }
    const auto closer = file[at + 1] == "(" ? file.closer_of(at + 1) : std::nullopt;
    if (!closer) return;
    if (file[at] == "Scalar") {
      port_scalar(place, *closer);
    } else if (file[at] == "toType") {
      port_conversion(place, *closer);
    } else if (file[at - 1] == ".") {
      port_method(place, *closer);
    } else if (is_factory(file[at])) {
      port_function(place, *closer);
    }
  }

 private:
  void add(const Place& place, std::string name, const Edits& edits) {
    uses_.push_back(
        {std::move(name), Vendor::torch, Method::edit, "", place.index, place.at, edits, edits});
  }

  // The text of an expression that moves, which takes over the edits inside it. It is put on one
  // line, so that no later line changes its number.
  std::string moved(const Place& place, Span span) {
    const auto start = place.file.tokens[span.first].offset;
    const auto text = place.file.text_of(span);
    const auto stays = [&](const Use& use) {
      return use.file != place.index || use.token < span.first || use.token >= span.last ||
             use.private_edits.empty();
    };
    const auto taken = std::stable_partition(uses_.begin(), uses_.end(), stays);
    Edits inner;
    for (auto use = taken; use != uses_.end(); ++use) append(inner, use->private_edits);
    for (auto& edit : inner) edit.offset -= start;
    uses_.erase(taken, uses_.end());
    const SourceFile edited("", apply_edits(text, inner));
    std::string line;
    for (std::size_t i = 0; i < edited.tokens.size(); ++i) {
      if (i > 0 && edited.tokens[i].offset > edited.tokens[i - 1].end()) line += ' ';
      line += edited[i];
    }
    return line;
  }

  // at::zeros(type, sizes)
  void port_function(const Place& place, std::size_t closer) {
    const auto& [file, index, at] = place;
    const auto arguments = file.arguments_at(at + 1);
    const bool is_qualified = file[at - 1] == "::";
    if (is_qualified && !is_torch_namespace(file[at - 2])) return;
    if (!is_qualified && file.is_word(at - 1) && file[at - 1] != "return") {
      own_functions_.emplace_back(file[at]);
    }
    if (arguments.size() < 2 || (!is_qualified && has(own_functions_, file[at]))) return;
    const bool is_shown_by_sizes =
        is_qualified && takes_sizes_first(file[at]) && is_list_of_sizes(file, arguments[1]);
    if (!is_shown_by_sizes && !is_tensor_type(file, arguments[0])) return;
    const auto from = file.tokens[at + 1].end();
    const auto last = formatted("{}, {}", default_steps(file[at], arguments.size() - 1),
                                moved(place, arguments[0]));
    add(place, formatted("at::Type::{}", file[at]),
        {{from, file.tokens[arguments[1].first].offset - from, ""},
         {file.tokens[closer - 1].end(), 0, last}});
  }

  // type.zeros(sizes)
  void port_method(const Place& place, std::size_t closer) {
    const auto& [file, index, at] = place;
    const auto count = file.arguments_at(at + 1).size();
    const auto function = function_for(file[at], count);
    if (function.empty() && file[at] != "elementSizeInBytes") return;
    const Span type{start_of_postfix(file, at - 1), at - 1};
    if (!is_tensor_type(file, type)) return;
    const auto name = formatted("at::Type::{}", file[at]);
    if (function.empty()) {
      add(place, name, {replacing(file, {at, at + 1}, "typeMeta().itemsize")});
      return;
    }
    const auto last = formatted("{}, {}", count == 0 ? "{0}" : default_steps(function, count),
                                moved(place, type));
    add(place, name,
        {replacing(file, {type.first, at + 1}, formatted("at::{}", function)),
         {file.tokens[closer - 1].end(), 0, last}});
  }

  // tensor.toType(type)
  void port_conversion(const Place& place, std::size_t closer) {
    const auto& [file, index, at] = place;
    if (!is_member_access(file[at - 1]) || !is_tensor_type(file, {at + 2, closer})) return;
    add(place, "toType(Type)", {replacing(file, {at, at + 1}, "to")});
  }

  // at::Scalar(tensor)
  void port_scalar(const Place& place, std::size_t closer) {
    const auto& [file, index, at] = place;
    const bool is_qualified = file[at - 1] == "::";
    if (is_qualified && !is_torch_namespace(file[at - 2])) return;
    if (!is_one_element(file, {at + 2, closer})) return;
    add(place, "Scalar(Tensor)", {{file.tokens[closer - 1].end(), 0, ".item()"}});
  }

  Uses& uses_;
  Strings own_functions_;  // the project's functions that have a factory's name
};

}  // namespace

bool is_tensor_type(const SourceFile& file, Span expression) {
  // Each round steps to an earlier expression that is a type if this one is.
  while (expression.first < expression.last) {
    if (expression.last == expression.first + 1) {
      const auto origin = origin_of(file, expression.first);
      if (origin && is_old_class_at(file, *origin - 2)) return true;
      expression = value_of(file, expression.first);
      continue;
    }
    const auto closer = expression.last - 1;
    const auto open = file[closer] == ")" ? file.tokens[closer].partner : std::nullopt;
    if (!open || *open <= expression.first) return false;
    if (start_of_postfix(file, expression.last) != expression.first) return false;
    const auto name = *open - 1;
    if (!is_member_access(file[name - 1])) {
      return is_one_of(file[name], {"CPU", "CUDA", "getType"}) && file[name - 1] == "::" &&
             is_torch_namespace(file[name - 2]);
    }
    if (file[name] == "type") return closer == *open + 1;
    if (!is_one_of(file[name], {"toScalarType", "toBackend", "cpu", "cuda"})) return false;
    expression.last = name - 1;
  }
  return false;
}

void find_calls_of_tensor_types(const Places& code, Uses& uses) {
  CallFinder finder(uses);
  for (const auto& place : code) finder.find_at(place);
}

}  // namespace torchmend::port
