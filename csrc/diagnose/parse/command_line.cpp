#include "diagnose/parse/command_line.hpp"

#include "diagnose/text/names.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kLongestCommand = std::size_t{64} << 10U;

// Calls `visit` with the text after each `flag`.
template <typename Visit>
void for_each_value(std::string_view text, std::string_view flag, const Visit& visit) {
  for (text = after(text, flag); !text.empty(); text = after(text, flag)) visit(text);
}

int small_number(std::string_view text) {
  return static_cast<int>(leading_number(text.substr(0, 3)).value_or(0));
}

int lowest_target(std::string_view text) {
  int lowest = 0;
  for (const std::string_view flag : {"arch=compute_", "arch=sm_", "-arch sm_", "-arch compute_",
                                      "architecture=sm_", "architecture=compute_"}) {
    for_each_value(text, flag, [&](std::string_view value) {
      const int target = small_number(value);
      if (target >= 20 && (lowest == 0 || target < lowest)) lowest = target;
    });
  }
  return lowest;
}

int last_standard(std::string_view text) {
  int standard = 0;
  for (const std::string_view flag : {"/std:c++", "-std=gnu++", "-std=c++"}) {
    for_each_value(text, flag, [&](std::string_view value) {
      standard = small_number(value);
      if (starts_with_any(value, {"0x", "98", "03"})) standard = 11;
      if (starts_with(value, "1y")) standard = 14;
      if (starts_with(value, "1z")) standard = 17;
      if (starts_with_any(value, {"2a", "2b", "latest"})) standard = 20;
    });
  }
  return standard;
}

// Finds a path that was split at a space. In "-I/my project/include", the second word is neither a
// flag nor a source file.
std::string split_path(std::string_view text) {
  const auto words = split(text, " ");
  for (std::size_t i = 1; i < words.size(); ++i) {
    const auto& folder = words[i - 1];
    const auto& rest = words[i];
    if (!starts_with_any(folder, {"-I/", "-L/", "/"}) || i == 1) continue;
    if (!is_identifier_char(rest[0]) || !contains(rest, "/")) continue;
    if (contains(base_name(folder), ".")) continue;
    if (folder[0] == '-' && ends_with_any(rest, {".cu", ".cpp", ".cc", ".c", ".o"})) continue;
    return folder.substr(folder.find('/')) + " " + rest;
  }
  return "";
}

std::string bare_msvc_flag(std::string_view text) {
  if (!contains(text, "nvcc")) return "";
  const auto words = split(text, " ");
  for (std::size_t i = 1; i < words.size(); ++i) {
    const bool is_passed_on =
        is_one_of(words[i - 1], {"-Xcompiler", "--compiler-options", "-Xlinker"});
    if (is_msvc_flag(words[i]) && !is_passed_on) return words[i];
  }
  return "";
}

}  // namespace

void CommandLine::clear() {
  text_.clear();
  facts_.reset();
}

void CommandLine::append(std::string_view text) {
  if (text_.size() >= kLongestCommand) return;
  text_.append(replace_all(text.substr(0, kLongestCommand), "\n", " ")).append(" ");
  facts_.reset();
}

const CommandLine::Facts& CommandLine::facts() const {
  if (facts_) return *facts_;
  auto& facts = facts_.emplace(Facts{});
  facts.lowest_target = lowest_target(text_);
  facts.standard = last_standard(text_);
  facts.has_empty_argument = contains_any(text_, {" '' ", " \"\" "});
  facts.split_path = split_path(text_);
  facts.bare_msvc_flag = bare_msvc_flag(text_);
  for_each_value(text_, "-U__CUDA_NO_", [&](std::string_view value) {
    facts.half_macros_off.append("__CUDA_NO_").append(before(value.substr(0, 32), " "));
  });
  facts.defines_half_macros = contains(text_, "CUDA_NO_");
  facts.shows_whole_nvcc_call = contains(text_, "nvcc ") && contains(text_, " -o ");
  return facts;
}

bool starts_command(std::string_view line) {
  const auto program = base_name(before(line.substr(0, 512), " "));
  if (starts_with(line, "-")) return false;
  return ends_with_any(program, {"cc", "++", "nvcc.exe", "cl.exe", "cache", "clang"}) ||
         program == "cl" || contains_any(program, {"++-", "gcc-"});
}

}  // namespace torchmend::logs
