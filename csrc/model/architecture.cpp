#include "model/architecture.hpp"

#include "util/format.hpp"

namespace torchmend {
namespace {

struct Generation {
  std::string_view name;
  std::string_view list;
};

// Torch's names for GPU generations. They are replaced in this order, so "kepler+tesla" must come
// before "kepler".
constexpr Generation kGenerations[] = {
    {"kepler+tesla", "3.7"},     {"kepler", "3.5+ptx"},
    {"maxwell+tegra", "5.3"},    {"maxwell", "5.0;5.2+ptx"},
    {"pascal", "6.0;6.1+ptx"},   {"volta+tegra", "7.2"},
    {"volta", "7.0+ptx"},        {"turing", "7.5+ptx"},
    {"ampere+tegra", "8.7"},     {"ampere", "8.0;8.6+ptx"},
    {"ada", "8.9+ptx"},          {"hopper", "9.0+ptx"},
    {"blackwell+tegra", "11.0"}, {"blackwell", "10.0;10.3;12.0;12.1+ptx"},
    {"rubin", "10.7+ptx"},
};

Targets sorted_without_repeats(Targets targets) {
  std::sort(targets.begin(), targets.end());
  targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
  return targets;
}

Targets targets_in(std::string_view codes) {
  Targets targets;
  for (const auto& code : split(codes, ",[]\\\"' ")) {
    if (const auto target = parse_target(code)) targets.push_back(*target);
  }
  return targets;
}

Targets targets_of_option(const Option& option, bool command_has_code) {
  if (option.name == "-gencode") return targets_in(after(option.value, "code="));
  if (option.name == "-code") return targets_in(option.value);
  if (option.name != "-arch" || command_has_code) return {};
  // Alone, -arch=sm_X stands for that machine code and its PTX. sm_90a and sm_100f also bring the
  // generic PTX, which later GPUs can run.
  auto targets = targets_in(option.value);
  if (targets.size() != 1) return targets;
  append(targets, {{targets[0].number, targets[0].suffix, true}, {targets[0].number, "", true}});
  return targets;
}

}  // namespace

std::string capability_text(int capability) {
  return formatted("{}.{}", capability / 10, capability % 10);
}

bool is_jetson(int capability) {
  return has(std::initializer_list<int>{53, 62, 72, 87, 101, 110}, capability);
}

std::string Target::text() const {
  return capability_text(number) + suffix + (is_ptx ? "+PTX" : "");
}

std::string Target::virtual_name() const {
  return formatted("compute_{}{}", number, suffix);
}

std::string Target::flag() const {
  const auto code = is_ptx ? virtual_name() : formatted("sm_{}{}", number, suffix);
  return formatted("-gencode=arch={},code={}", virtual_name(), code);
}

bool Target::runs_on(int capability) const {
  if (is_ptx && suffix.empty()) return capability >= number;
  // CUDA 13 renamed Thor from 10.1 to 11.0.
  const auto renamed = [](int each) { return each == 101 ? 110 : each; };
  const bool is_exclusive = suffix == "a" || is_jetson(number) || is_jetson(capability);
  if (is_exclusive) return renamed(capability) == renamed(number);
  return capability >= number && capability / 10 == number / 10;
}

std::optional<Target> parse_target(std::string_view text) {
  Target target;
  target.is_ptx = starts_with(text, "compute");
  for (const std::string_view prefix : {"compute", "sm", "_"}) {
    if (starts_with(text, prefix)) text.remove_prefix(prefix.size());
  }
  if (ends_with_any(text, {"a", "f"})) {
    target.suffix = text.back();
    text.remove_suffix(1);
  }
  if (contains(text, ".") && after(text, ".").size() != 1) return std::nullopt;
  const auto digits = replace_all(text, ".", "");
  if (digits.size() > 3 || !std::all_of(digits.begin(), digits.end(), is_digit)) {
    return std::nullopt;
  }
  target.number = static_cast<int>(leading_number(digits).value_or(0));
  if (target.number < 20) return std::nullopt;
  return target;
}

std::optional<Targets> parse_target_list(std::string_view text) {
  auto list = lowercase(text);
  for (const auto& generation : kGenerations) {
    list = replace_all(list, generation.name, generation.list);
  }
  Targets targets;
  for (const auto& entry : split(replace_all(list, "-real", ""), ";,:+ \t\r\n\"'[]()")) {
    if (entry == "ptx" && !targets.empty()) {
      targets.push_back({targets.back().number, targets.back().suffix, true});
    } else if (const auto target = parse_target(entry)) {
      targets.push_back({target->number, target->suffix, false});
      targets.push_back(*target);
    } else {
      return std::nullopt;
    }
  }
  return sorted_without_repeats(targets);
}

std::string target_list_text(const Targets& targets) {
  Strings entries;
  for (const auto& target : sorted_without_repeats(targets)) {
    if (target.is_ptx || !has(targets, Target{target.number, target.suffix, true})) {
      entries.push_back(target.text());
    }
  }
  return join(entries, ";");
}

bool any_runs_on(const Targets& targets, int capability) {
  return std::any_of(targets.begin(), targets.end(),
                     [&](const Target& target) { return target.runs_on(capability); });
}

Targets targets_of(const Command& nvcc_command) {
  const auto options = parse_options(nvcc_command, Dialect::nvcc);
  const bool has_code = has_option(options, "-code");
  Targets targets;
  for (const auto& option : options) append(targets, targets_of_option(option, has_code));
  return sorted_without_repeats(targets);
}

bool names_targets(const Command& nvcc_command) {
  return !values_of(parse_options(nvcc_command, Dialect::nvcc), {"-gencode", "-arch"}).empty();
}

Command with_targets(const Command& nvcc_command, const Targets& targets) {
  Targets kept;
  auto command =
      edited(nvcc_command, Dialect::nvcc, [&](const Option& option) -> std::optional<Strings> {
        if (is_one_of(option.name, {"-arch", "-code"})) return Strings{};
        if (option.name != "-gencode") return std::nullopt;
        const auto own = targets_of_option(option, false);
        const auto stays = [&](const Target& target) { return has(targets, target); };
        if (!std::all_of(own.begin(), own.end(), stays)) return Strings{};
        append(kept, own);
        return std::nullopt;
      });
  for (const auto& target : sorted_without_repeats(targets)) {
    if (!has(kept, target)) command.push_back(literal(target.flag()));
  }
  return command;
}

}  // namespace torchmend
