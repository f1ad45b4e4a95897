#include "speed/routes.hpp"

#include "cache/keys.hpp"
#include "diagnose/diagnose.hpp"
#include "speed/narrow/unsupported.hpp"
#include "speed/narrowed_compile.hpp"
#include "speed/nvcc_passes.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/torch_includes.hpp"
#include "util/path.hpp"
#include "util/source_text.hpp"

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
    if (const auto reason = reason_not_to_narrow(); !reason.empty()) return plain(reason);
    // The key leaves out the file's content, or every edit would repeat a failed attempt to narrow.
    const auto key = key_of(machine_, step_facts(machine_, compilation_.plan, compilation_.step()));
    if (find_row<NotNarrowedRow>(machine_.store.recall("speed", key).value_or(Rows{}))) {
      return plain("narrowing failed for it before");
    }
    const auto attempt = narrowed();
    if (!attempt) return plain(kNoTorch);
    if (attempt->status == 0) {
      route_ = "narrowed headers";
      return *attempt;
    }
    // The attempt's files may be what has filled the disk.
    machine_.system.remove_tree(compilation_.work);
    machine_.system.make_directories(compilation_.work, 0777);
    const auto refusal = after(attempt->output, kRefusal);
    auto exit = plain(refusal.empty() ? "the narrowed text did not compile: " +
                                            first_error_line(attempt->output)
                                      : std::string(before(refusal, "\n")));
    if (exit.status == 0 && !was_starved(*attempt)) {
      machine_.store.remember("speed", key, {to_row(NotNarrowedRow{})});
    }
    return exit;
  }

  // These checks need no preprocessor. Learning the same after preprocessing would add a sixth to
  // the file's build time.
  std::string reason_not_to_narrow() const {
    const auto& step = compilation_.step();
    if (!includes_torch(machine_, compilation_.plan, step)) return kNoTorch;
    if (!config_.reason_not_to_narrow.empty()) return config_.reason_not_to_narrow;
    if (const auto flag = flag_against_narrowing(compilation_); !flag.empty()) {
      return "it is compiled with " + flag;
    }
    // A wrapper may add flags, and may choose them by the source's name.
    if (is_wrapper(machine_.system, machine_.which(step.program(), compilation_.plan.directory))) {
      return "its compiler is a wrapper";
    }
    if (!compilation_.has_room()) return "the disk is nearly full";
    const auto source =
        machine_.system.read(path::join(compilation_.plan.directory, step.source()));
    return shows_unsupported_construct(logical_lines(source.value_or("")))
               ? "it uses coroutines or source_location, or instantiates a library's class"
               : "";
  }

  std::optional<Exit> narrowed() {
    if (!compilation_.step().runs_nvcc()) return compile_narrowed(compilation_);
    return compile_narrowed_cuda(compilation_, config_.launcher, config_.threads, passes_);
  }

  Exit plain(const std::string& reason) {
    route_ = with_full_headers(reason);
    const auto argv = texts_of(compilation_.step().command);
    if (!compilation_.step().runs_nvcc()) return compilation_.run(argv);
    return run_nvcc(compilation_, argv, {}, config_.threads, passes_);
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

}  // namespace torchmend
