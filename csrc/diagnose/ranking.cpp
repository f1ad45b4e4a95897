#include "diagnose/ranking.hpp"

#include "diagnose/advice/advice.hpp"
#include "diagnose/arch_features.hpp"
#include "diagnose/text/names.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kMostOfOneCode = 32;
constexpr std::size_t kMostSymbols = 5;
constexpr std::size_t kMostSourceErrors = 1000;

bool is_shortage(Code code) {
  return code == Code::out_of_memory || code == Code::disk_full || code == Code::limit_reached;
}

Tier own_tier_of(const Clue& clue) {
  const Code code = clue.diagnostic.code;
  if (clue.diagnostic.severity == Severity::warning) return Tier::warning;
  if (clue.weight == Weight::consequence) return Tier::consequence;
  if (clue.weight == Weight::last_resort) return Tier::hint;
  if (is_shortage(code)) return Tier::machine;
  if (code == Code::source_error) return Tier::source;
  if (code == Code::package_conflict) return Tier::explained_source;
  if (code == Code::header_missing) return Tier::setup;
  if (code == Code::arch_too_old || code == Code::instruction_set ||
      family_of(code) == Family::compile) {
    return Tier::explained_source;
  }
  const bool after_compiling = family_of(code) == Family::link || family_of(code) == Family::load ||
                               code == Code::no_kernel_image;
  return after_compiling ? Tier::link_or_load : Tier::setup;
}

Tier tier_of(const Clue& clue) {
  return std::max(own_tier_of(clue), clue.earliest_tier);
}

bool is_compile_error(const Diagnostic& diagnostic) {
  return diagnostic.severity == Severity::error && diagnostic.line > 0 &&
         family_of(diagnostic.code) != Family::resource && !is_script(diagnostic.file);
}

// A syntax error in a header is most often the end of an unfinished line before its #include.
bool is_users_mistake(const Diagnostic& diagnostic) {
  return diagnostic.code == Code::source_error &&
         (!diagnostic.is_in_library() || diagnostic.trail.is_use ||
          starts_with(diagnostic.compilers_words(), "expected"));
}

bool makes_headers_unreadable(Code code) {
  return code == Code::cxx_standard || code == Code::compiler_too_old ||
         code == Code::compiler_too_new || code == Code::toolchain_clash;
}

bool is_repeat(const Diagnostic& kept, const Diagnostic& next) {
  if (kept.code != next.code) return false;
  if (kept.code == Code::source_error) {
    // One wrong argument of a template gives many errors in its header.
    return kept.line == next.line && kept.file == next.file &&
           (next.is_in_library() || kept.message == next.message);
  }
  const bool has_one_cause = is_shortage(kept.code) || kept.code == Code::ninja_call_edited ||
                             kept.code == Code::toolchain_clash || kept.code == Code::stale_lock;
  if (kept.code == Code::compiler_crash) return true;
  return has_one_cause || next.subject.empty() || kept.subject == next.subject;
}

}  // namespace

bool Ranking::has_room_for(Code code) const {
  const auto count = counts_.find(code);
  const auto most = code == Code::source_error        ? kMostSourceErrors
                    : family_of(code) == Family::load ? kMostSymbols
                                                      : kMostOfOneCode;
  return count == counts_.end() || count->second < most;
}

void Ranking::add(Clue clue, std::size_t step) {
  const Diagnostic& diagnostic = clue.diagnostic;
  if (step != step_.number) step_ = {step};
  if (is_compile_error(diagnostic)) {
    const bool is_consequence =
        step_.has_unfit_tools || (step_.has_mistake && !diagnostic.trail.is_use);
    if (diagnostic.is_in_library() && is_consequence) return;
    const bool follows_mistake = step_.has_mistake && diagnostic.is_in_library();
    if (step_.first && (first_error_leads_ || follows_mistake)) clue.earliest_tier = *step_.first;
    if (!step_.first) {
      step_.first = tier_of(clue);
      step_.has_mistake = is_users_mistake(diagnostic);
    }
  }
  const bool is_error =
      diagnostic.severity == Severity::error && clue.weight != Weight::last_resort;
  step_.has_unfit_tools |=
      is_error && !step_.has_mistake && makes_headers_unreadable(diagnostic.code);
  step_.has_half_error |= diagnostic.code == Code::half_operators_disabled;
  clue.step = step;
  keep(std::move(clue));
  if (step_.has_half_error) blame_half_macros(step);
}

// Once a step has shown an error from torch's no-half macros, its errors that name no type are
// blamed on those macros too. They may come before or after that error in the log.
void Ranking::blame_half_macros(std::size_t step) {
  const auto first = std::stable_partition(clues_.begin(), clues_.end(), [&](const Clue& clue) {
    return clue.step != step || !clue.beside_half_error;
  });
  const std::vector<Clue> doubtful(first, clues_.end());
  clues_.erase(first, clues_.end());
  for (const auto& clue : doubtful) {
    Clue settled;
    settled.diagnostic = *clue.beside_half_error;
    settled.diagnostic.evidence = clue.diagnostic.evidence;
    if (settled.diagnostic.line == clue.diagnostic.line) {
      settled.diagnostic.snippet = clue.diagnostic.snippet;
    }
    keep(std::move(settled));
  }
}

void Ranking::keep(Clue clue) {
  const Diagnostic& diagnostic = clue.diagnostic;
  const bool has_room = has_room_for(diagnostic.code);
  if (!has_room && diagnostic.code == Code::source_error) return;
  for (auto& kept : clues_) {
    // A precise clue replaces a vague one, as when a traceback's last line follows its frames.
    const bool is_vaguer = kept.weight == Weight::consequence && kept.diagnostic.subject.empty() &&
                           kept.diagnostic.code == diagnostic.code;
    if (is_vaguer && !diagnostic.subject.empty() && tier_of(clue) <= tier_of(kept)) {
      kept = std::move(clue);
      return;
    }
    if (!is_repeat(kept.diagnostic, diagnostic)) continue;
    const bool needs_more = diagnostic.code == Code::arch_too_old &&
                            least_architecture(diagnostic) > least_architecture(kept.diagnostic);
    if (needs_more || tier_of(clue) < tier_of(kept)) kept = std::move(clue);
    return;
  }
  if (!has_room) return;
  ++counts_[diagnostic.code];
  clues_.push_back(std::move(clue));
}

Diagnostics Ranking::ranked(bool saw_failure, const LogFacts& facts) const {
  auto clues = clues_;
  for (auto& clue : clues) {
    for (const auto advise :
         {advise_on_install, advise_on_extension, advise_on_package, advise_on_loader,
          advise_on_gpu, advise_on_tools, advise_on_missing_file, advise_on_source,
          advise_for_windows, advise_for_macos}) {
      advise(facts, clue);
    }
  }
  Diagnostics diagnostics;
  for (int tier = 0; tier <= static_cast<int>(Tier::warning); ++tier) {
    for (const auto& clue : clues) {
      if (static_cast<int>(tier_of(clue)) != tier || clue.diagnostic.code == Code::unknown)
        continue;
      if (clue.weight == Weight::if_build_failed && !saw_failure) continue;
      if (clue.weight == Weight::last_resort && !diagnostics.empty()) continue;
      auto& diagnostic = diagnostics.emplace_back(clue.diagnostic);
      if (diagnostic.help.empty()) diagnostic.help = default_help(diagnostic.code);
    }
  }
  return diagnostics;
}

}  // namespace torchmend::logs
