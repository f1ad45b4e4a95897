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

Archs sorted_without_repeats(Archs archs) {
  std::sort(archs.begin(), archs.end());
  archs.erase(std::unique(archs.begin(), archs.end()), archs.end());
  return archs;
}

Archs archs_in(std::string_view codes) {
  Archs archs;
  for (const auto& code : split(codes, ",[]\\\"' ")) {
    if (const auto arch = parse_arch(code)) archs.push_back(*arch);
  }
  return archs;
}

Archs archs_of_option(const Option& option, bool command_has_code) {
  if (option.name == "-gencode") return archs_in(after(option.value, "code="));
  if (option.name == "-code") return archs_in(option.value);
  if (option.name != "-arch" || command_has_code) return {};
  // Alone, -arch=sm_X stands for that machine code and its PTX. sm_90a and sm_100f also bring the
  // generic PTX, which later GPUs can run.
  auto archs = archs_in(option.value);
  if (archs.size() != 1) return archs;
  append(archs, {{archs[0].number, archs[0].suffix, true}, {archs[0].number, "", true}});
  return archs;
}

}  // namespace

std::string capability_text(int capability) {
  return formatted("{}.{}", capability / 10, capability % 10);
}

bool is_jetson(int capability) {
  return has(std::initializer_list<int>{53, 62, 72, 87, 101, 110}, capability);
}

std::string Arch::text() const {
  return capability_text(number) + suffix + (is_ptx ? "+PTX" : "");
}

std::string Arch::virtual_name() const {
  return formatted("compute_{}{}", number, suffix);
}

std::string Arch::flag() const {
  const auto code = is_ptx ? virtual_name() : formatted("sm_{}{}", number, suffix);
  return formatted("-gencode=arch={},code={}", virtual_name(), code);
}

bool Arch::runs_on(int capability) const {
  if (is_ptx && suffix.empty()) return capability >= number;
  // CUDA 13 renamed Thor from 10.1 to 11.0.
  const auto renamed = [](int each) { return each == 101 ? 110 : each; };
  const bool is_exclusive = suffix == "a" || is_jetson(number) || is_jetson(capability);
  if (is_exclusive) return renamed(capability) == renamed(number);
  return capability >= number && capability / 10 == number / 10;
}

std::optional<Arch> parse_arch(std::string_view text) {
  Arch arch;
  arch.is_ptx = starts_with(text, "compute");
  for (const std::string_view prefix : {"compute", "sm", "_"}) {
    if (starts_with(text, prefix)) text.remove_prefix(prefix.size());
  }
  if (ends_with_any(text, {"a", "f"})) {
    arch.suffix = text.back();
    text.remove_suffix(1);
  }
  if (contains(text, ".") && after(text, ".").size() != 1) return std::nullopt;
  const auto digits = replace_all(text, ".", "");
  if (digits.size() > 3 || !std::all_of(digits.begin(), digits.end(), is_digit)) {
    return std::nullopt;
  }
  arch.number = static_cast<int>(leading_number(digits).value_or(0));
  if (arch.number < 20) return std::nullopt;
  return arch;
}

std::optional<Archs> parse_arch_list(std::string_view text) {
  auto list = lowercase(text);
  for (const auto& generation : kGenerations) {
    list = replace_all(list, generation.name, generation.list);
  }
  Archs archs;
  for (const auto& entry : split(replace_all(list, "-real", ""), ";,:+ \t\r\n\"'[]()")) {
    if (entry == "ptx" && !archs.empty()) {
      archs.push_back({archs.back().number, archs.back().suffix, true});
    } else if (const auto arch = parse_arch(entry)) {
      archs.push_back({arch->number, arch->suffix, false});
      archs.push_back(*arch);
    } else {
      return std::nullopt;
    }
  }
  return sorted_without_repeats(archs);
}

std::string arch_list_text(const Archs& archs) {
  Strings entries;
  for (const auto& arch : sorted_without_repeats(archs)) {
    if (arch.is_ptx || !has(archs, Arch{arch.number, arch.suffix, true})) {
      entries.push_back(arch.text());
    }
  }
  return join(entries, ";");
}

bool any_runs_on(const Archs& archs, int capability) {
  return std::any_of(archs.begin(), archs.end(),
                     [&](const Arch& arch) { return arch.runs_on(capability); });
}

Archs archs_of(const Command& nvcc_command) {
  const auto options = parse_options(nvcc_command, Dialect::nvcc);
  const bool has_code = has_option(options, "-code");
  Archs archs;
  for (const auto& option : options) append(archs, archs_of_option(option, has_code));
  return sorted_without_repeats(archs);
}

bool names_archs(const Command& nvcc_command) {
  return !values_of(parse_options(nvcc_command, Dialect::nvcc), {"-gencode", "-arch"}).empty();
}

Command with_archs(const Command& nvcc_command, const Archs& archs) {
  Archs kept;
  auto command =
      edited(nvcc_command, Dialect::nvcc, [&](const Option& option) -> std::optional<Strings> {
        if (is_one_of(option.name, {"-arch", "-code"})) return Strings{};
        if (option.name != "-gencode") return std::nullopt;
        const auto own = archs_of_option(option, false);
        const auto stays = [&](const Arch& arch) { return has(archs, arch); };
        if (!std::all_of(own.begin(), own.end(), stays)) return Strings{};
        append(kept, own);
        return std::nullopt;
      });
  for (const auto& arch : sorted_without_repeats(archs)) {
    if (!has(kept, arch)) command.push_back(literal(arch.flag()));
  }
  return command;
}

}  // namespace torchmend
