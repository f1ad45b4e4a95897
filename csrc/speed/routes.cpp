#include "speed/routes.hpp"

#include "cache/keys.hpp"
#include "diagnose/diagnose.hpp"
#include "speed/background.hpp"
#include "speed/full_header.hpp"
#include "speed/narrow/unsupported.hpp"
#include "speed/narrowed_compile.hpp"
#include "speed/nvcc_passes.hpp"
#include "storage/lease.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Marks a file for which narrowing has failed.
struct NotNarrowedRow {
  static constexpr const char* kTag = "not-narrowed";
  auto fields() { return std::tie(); }
};

class Router {
 public:
  Router(const Compilation& compilation, const LauncherConfig& config, std::string& route)
      : compilation_(compilation), machine_(compilation.machine), config_(config), route_(route) {}

  Exit run() {
    auto exit = by_fastest_route();
    if (!passes_.empty()) route_ += "; " + passes_;
    return exit;
  }

 private:
  Exit by_fastest_route() {
    if (machine_.settings.speed != SpeedLevel::max) return with_full_headers(true);
    // The key leaves out the file's content, or every edit would repeat a failed attempt to narrow.
    const auto key = key_of(machine_, step_facts(machine_, compilation_.plan, compilation_.step()));
    auto reason = reason_not_to_narrow(key);
    std::optional<Exit> attempt;
    if (reason.empty()) attempt = narrowed(reason);
    if (attempt && attempt->status == 0) {
      route_ = "narrowed headers";
      return *attempt;
    }
    auto exit = with_full_headers(!attempt);
    route_ += "; not narrowed, as " + reason;
    const bool was_starved =
        attempt &&
        (attempt->status > 128 || contains_any(attempt->output, {"Killed", "No space left"}));
    if (attempt && exit.status == 0 && !was_starved) {
      machine_.store.remember("speed", key, {to_row(NotNarrowedRow{})});
    }
    return exit;
  }

  // These checks need no preprocessor. Learning the same after preprocessing would add a sixth to
  // the file's build time.
  std::string reason_not_to_narrow(const std::string& key) const {
    const auto& step = compilation_.step();
    if (const auto flag = flag_against_narrowing(step); !flag.empty())
      return "it is compiled with " + flag;
    const auto source =
        machine_.system.read(path::join(compilation_.plan.directory, step.source()));
    if (shows_unsupported_construct(logical_lines(source.value_or("")))) {
      return "it uses coroutines or source_location, or instantiates a library's class";
    }
    const auto known = machine_.store.recall("speed", key).value_or(Rows{});
    return find_row<NotNarrowedRow>(known) ? "that failed for it before" : "";
  }

  std::optional<Exit> narrowed(std::string& reason) {
    try {
      auto exit =
          compilation_.step().runs_nvcc()
              ? compile_narrowed_cuda(compilation_, config_.launcher, config_.threads, passes_)
              : compile_narrowed(compilation_);
      reason = exit ? "the narrowed text did not compile: " + first_error_line(exit->output)
                    : "it includes nothing of torch";
      return exit;
    } catch (const NeedsFullHeaders& refusal) {
      reason = refusal.what();
      return Exit{1, refusal.what()};
    }
  }

  Exit plain(const std::string& reason) {
    route_ = "full headers (" + reason + ")";
    const auto argv = texts_of(compilation_.step().command);
    if (!compilation_.step().runs_nvcc()) return compilation_.run(argv);
    return run_nvcc(compilation_, argv, {}, config_.threads, passes_);
  }

  std::optional<Exit> with_stored_header(const SharedHeaders& headers) {
    std::optional<Exit> exit;
    headers.find([&](const Entry& entry) {
      route_ = "precompiled header";
      exit = compile_with_full_header(compilation_, entry);
      if (exit) return true;
      exit = plain("it did not compile with the precompiled header");
      if (exit->status == 0) discard(machine_.store, entry.folder);
      return true;
    });
    return exit;
  }

  Exit with_full_headers(bool may_make_header) {
    const auto& step = compilation_.step();
    if (const auto reason = reason_not_to_precompile(step); !reason.empty()) return plain(reason);
    const auto prefix = read_prefix(machine_.system, compilation_.plan.directory, step);
    if (!prefix) return plain(kNoPrefix);
    const SharedHeaders headers(compilation_, *prefix);
    if (const auto exit = with_stored_header(headers)) return *exit;

    PchPolicy policy(machine_.store, headers.family(), config_.capacity);
    const auto when = may_make_header ? policy.when_to_make() : When::never;
    const auto task = Strings{std::string(kMakeHeader)} + texts_of(step.command);
    if (when == When::before) {
      compilation_.run(Strings{config_.launcher} + task);
      const auto exit = with_stored_header(headers);
      return exit ? *exit : plain("the precompiled header is not ready, or cannot be made");
    }
    if (when != When::never &&
        start_in_background(machine_.system, config_.owner, {config_.launcher}, task,
                            {{}, machine_.context.environment, compilation_.plan.directory})) {
      return plain("the precompiled header is being made in the background");
    }
    auto exit = plain("a precompiled header would not pay yet");
    if (exit.status == 0) policy.note_build();
    return exit;
  }

  const Compilation& compilation_;
  Machine& machine_;
  const LauncherConfig& config_;
  std::string& route_;
  std::string passes_;  // how nvcc's passes were run, in words
};

}  // namespace

Exit compile_fastest(const Compilation& compilation, const LauncherConfig& config,
                     std::string& route) {
  return Router(compilation, config, route).run();
}

void make_header(const Compilation& compilation, const LauncherConfig& config) {
  auto& machine = compilation.machine;
  const auto prefix = read_prefix(machine.system, compilation.plan.directory, compilation.step());
  if (!prefix) return;
  const SharedHeaders headers(compilation, *prefix);
  Lease lease(machine.store, headers.family());
  if (!lease.acquire_if_free() || headers.find([](const Entry&) { return true; })) return;
  // The build removes its work folder when it ends.
  const auto when = PchPolicy(machine.store, headers.family(), config.capacity).when_to_make();
  while (when == When::after && machine.system.exists(config.work)) {
    machine.system.sleep(100 * kMillisecond);
  }
  make_full_header(compilation, headers);
  // Only a finished attempt counts. One that the owner's exit cuts short must not delay the next.
  PchPolicy(machine.store, headers.family(), config.capacity).note_making();
}

}  // namespace torchmend
