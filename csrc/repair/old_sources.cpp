// Sources that were written for an older torch or CUDA. After the first removed name, every
// source of the build is searched and ported at once, so a project pays for one failed attempt.
#include "diagnose/removed_apis.hpp"
#include "diagnose/removed_python.hpp"
#include "repair/choosers.hpp"
#include "repair/ported_step.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kRunPatch = "in the project's folder, run: torchmend patch | patch -p1";
constexpr const char* kStaticStubsOff = "-static-global-template-stub=false";

bool is_removal(Code code) {
  return code == Code::torch_api_removed || code == Code::cuda_api_removed;
}

// ptxas names the instruction, and not the function that the source called.
bool is_about(const Diagnostic& diagnostic, const port::Use& use) {
  return port::is_same_name(diagnostic.subject, use.name) ||
         (use.method == port::Method::risky_edit &&
          is_one_of(diagnostic.subject, {"shfl", "vote"}));
}

bool finds(const Scan& scan, const Diagnostic& diagnostic) {
  return std::any_of(scan.uses.begin(), scan.uses.end(),
                     [&](const port::Use& use) { return is_about(diagnostic, use); });
}

std::string label_of(std::string_view name) {
  return name == port::kTypeInDispatch ? "tensor.type() in dispatch macros" : std::string(name);
}

std::string listing(Strings names) {
  constexpr std::size_t kMostNames = 6;
  // In one order, so that extensions which need the same names share one notice.
  std::sort(names.begin(), names.end());
  if (names.size() <= kMostNames) return join(names, ", ");
  const auto hidden = names.size() - kMostNames + 1;
  names.resize(kMostNames - 1);
  return formatted("{} and {} more", join(names, ", "), hidden);
}

// What the step's errors say overrides what a scan would guess.
void heed_errors(const Case& problem, SourceScanner& scanner, Step& step) {
  for (const auto& error : problem.step_errors) {
    if (!is_removal(error.code)) continue;
    add_once(step.porting.reported, error.subject);
    if (finds(scanner.scan(step), error)) continue;
    auto wider = step;
    wider.porting.takes_every_branch = true;
    if (finds(scanner.scan(wider), error)) step = wider;
  }
}

class Porter {
 public:
  Porter(const Case& problem, SourceScanner& scanner, bool allows_risky)
      : problem_(problem),
        scanner_(scanner),
        allows_risky_(allows_risky),
        plan_(problem.plan),
        cause_(problem.diagnostic()) {}

  Choice port() {
    const auto failed = problem_.finding.step;
    if (failed && !port_failed_step(plan_.steps[*failed])) return {};
    for (std::size_t i = 0; i < plan_.steps.size(); ++i) {
      if (i == failed || !plan_.steps[i].compiles()) continue;
      // A header that defines one of CUDA's overloads again does so in every file.
      for (const auto& error : problem_.step_errors) {
        if (has(port::overload_names(), error.subject)) {
          add_once(plan_.steps[i].porting.reported, error.subject);
        }
      }
      port_step(plan_.steps[i], scanner_.scan(plan_.steps[i]));
    }
    auto choice = editing(problem_.plan, plan_, description(), kRunPatch,
                          {is_risky_ ? Grade::risky : Grade::safe, false, true});
    choice.cause = cause_;
    return choice;
  }

 private:
  bool port_failed_step(Step& step) {
    const auto before = step;
    const auto& diagnostic = problem_.diagnostic();
    heed_errors(problem_, scanner_, step);
    const auto scan = scanner_.scan(step);
    port_step(step, scan);
    const auto stays = [&](const port::Use& use) {
      return is_about(diagnostic, use) && !is_ported(step.porting, use);
    };
    if (!finds(scan, diagnostic)) add_once(supplied_, label_of(diagnostic.subject));
    return !(step == before) && std::none_of(scan.uses.begin(), scan.uses.end(), stays);
  }

  void port_step(Step& step, const Scan& scan) {
    auto ported = step;
    ported.porting.is_applied = true;
    for (const auto& use : scan.uses) {
      ported.porting.has_risky_edits |= allows_risky_ && use.method == port::Method::risky_edit;
    }
    if (!apply_porting(problem_.machine, scanner_, scan, ported) || ported == step) return;
    for (const auto& use : scan.uses) {
      if (!is_ported(ported.porting, use) || is_ported(step.porting, use)) continue;
      add_once(use.private_edits.empty() ? supplied_ : edited_, label_of(use.name));
      is_risky_ |= use.method == port::Method::risky_edit;
      if (cause_.subject.empty()) name_as_cause(scan, use);
    }
    step = std::move(ported);
  }

  // Nothing has failed yet in an extension that is ported because an earlier one had to be.
  void name_as_cause(const Scan& scan, const port::Use& use) {
    describe_removal(use.name, use.vendor == port::Vendor::torch, cause_);
    std::tie(cause_.file, cause_.line) = scan.location_of(use);
    cause_.snippet.clear();
  }

  std::string description() const {
    Strings parts;
    if (!supplied_.empty()) parts.push_back("supplied " + listing(supplied_));
    if (!edited_.empty())
      parts.push_back("compiled an edited private copy for " + listing(edited_));
    if (parts.empty()) return "compiled an edited private copy for " + cause_.subject;
    return join(parts, "; ");
  }

  const Case& problem_;
  SourceScanner& scanner_;
  bool allows_risky_;
  Plan plan_;
  Diagnostic cause_;
  Strings supplied_;
  Strings edited_;
  bool is_risky_ = false;
};

// Notes every name that no allowed repair gives back, in any extension of the project.
Strings list_what_stays(const Case& problem, SourceScanner& scanner) {
  auto steps = problem.plan.steps;
  for (const auto& source : problem.request.project_sources) {
    const auto is_its_step = [&](const Step& step) {
      return path::normal(path::join(problem.plan.directory, step.source())) == source;
    };
    if (std::any_of(steps.begin(), steps.end(), is_its_step)) continue;
    const auto* like =
        problem.plan.first(ends_with(source, ".cu") ? StepKind::cuda : StepKind::cxx);
    steps.push_back(like != nullptr ? *like : *problem.step());
    steps.back().inputs = {source};
    steps.back().porting = {};
  }
  struct Group {
    Strings names;
    Strings places;
  };
  std::map<std::pair<bool, std::string>, Group> groups;  // by whether it is risky, and the advice
  const bool allows_risky = problem.machine.settings.allows(Grade::risky);
  for (const auto& step : steps) {
    const auto scan = step.compiles() ? scanner.scan(step) : Scan{};
    for (const auto& use : scan.uses) {
      const bool is_risky = use.method == port::Method::risky_edit;
      if (is_risky ? allows_risky : use.method != port::Method::unrepairable) continue;
      Diagnostic advice;
      describe_removal(use.name, use.vendor == port::Vendor::torch, advice);
      auto& group = groups[{is_risky, advice.help}];
      add_once(group.names, "`" + use.name + "`");
      add_once(group.places, scan.place_of(use));
    }
  }
  Strings notes;
  for (const auto& [key, group] : groups) {
    const auto& [is_risky, advice] = key;
    const auto others = group.places.size() - 1;
    const bool is_the_cause = has(group.names, "`" + problem.diagnostic().subject + "`");
    notes.push_back(formatted(
        "{} {} at {}{}{}", is_risky ? "only a risky repair ports" : "no repair ports",
        listing(group.names), group.places.front(),
        others > 0 ? formatted(" and {} more", others) : "", is_the_cause ? "" : ": " + advice));
  }
  return notes;
}

}  // namespace

Choice port_old_sources(const Case& problem) {
  if (problem.step() != nullptr && !problem.step()->compiles()) return {};
  if (problem.step() == nullptr && !problem.diagnostic().subject.empty()) return {};
  SourceScanner scanner(problem.machine, problem.plan);
  const bool allows_risky = problem.machine.settings.allows(Grade::risky);
  auto choice = Porter(problem, scanner, allows_risky).port();
  if (choice.fix || problem.step() == nullptr) return choice;
  if (!allows_risky) choice = Porter(problem, scanner, true).port();
  choice.notes = list_what_stays(problem, scanner);
  return choice;
}

Choice supply_python_name(const Case& problem) {
  const auto& name = problem.diagnostic().subject;
  return can_be_given_back(name) ? Choice{Fix{SupplyModule{name}}} : Choice{};
}

Choice replace_bundled_libraries(const Case& problem) {
  if (problem.step() == nullptr || !problem.step()->compiles()) {
    return {};
  }
  SourceScanner scanner(problem.machine, problem.plan);
  auto plan = problem.plan;
  Strings names;
  // Every file must see the same version, or inline functions would differ between objects.
  for (auto& step : plan.steps) {
    const auto scan = step.compiles() ? scanner.scan(step) : Scan{};
    const auto libraries = scanner.bundled_libraries(step, scan);
    if (!step.compiles() || libraries.empty()) continue;
    step.porting.replaces_bundled_libraries = true;
    // What the old copy had, the installed one may have dropped.
    step.porting.is_applied = true;
    if (!apply_porting(problem.machine, scanner, scan, step)) return {};
    for (const auto& library : libraries) add_once(names, library.name);
  }
  const auto& subject = problem.diagnostic().subject;
  const bool is_blamed = has(names, subject) ||
                         is_one_of(subject, {"shfl", "vote", "THRUST_IGNORE_CUB_VERSION_CHECK"});
  if (!is_blamed || !differs_at(problem.plan, plan, problem.finding.step)) return {};
  return editing(
      problem.plan, plan,
      formatted("used the installed {} in place of the project's copy", join(names, ", ")),
      kRunPatch, {Grade::safe, true, true});
}

// From CUDA 13 on, a kernel template that is instantiated in one file is invisible to the others.
Choice share_kernel_templates(const Case& problem) {
  if (problem.step() == nullptr || problem.step()->kind != StepKind::link ||
      !contains(problem.diagnostic().evidence + problem.diagnostic().subject, "<")) {
    return {};
  }
  const auto whole = problem.plan.with_earlier_steps();
  const auto cuda = toolkit_in_use(problem.machine, whole).version;
  if (!cuda || cuda->major_part() < 13) return {};
  auto plan = whole;
  for (auto& step : plan.steps) {
    const bool has_flag = contains(render(step.command), "-static-global-template-stub");
    if (step.kind == StepKind::cuda && !has_flag) step.add({kStaticStubsOff});
  }
  auto choice =
      editing(whole, plan, formatted("let files share kernel templates, with {}", kStaticStubsOff),
              formatted("pass that flag to nvcc; {}", kRunPatch), {Grade::safe, false, true});
  if (!choice.fix) return choice;
  choice.fix->recompiles = true;
  choice.proof = "undefined with the full headers";
  return choice;
}

std::optional<Finding> reason_to_port_first(const Request& request) {
  const auto& earlier = request.earlier_repairs;
  const auto has_ported = [](const Repair& repair) {
    return is_removal(repair.code) && repair.outcome == Outcome::applied;
  };
  if (std::none_of(earlier.begin(), earlier.end(), has_ported)) return std::nullopt;
  return Finding{{Code::torch_api_removed}};
}

}  // namespace torchmend
