// A LoadJob carries out one load(). It takes the library from the cache if it is there; otherwise
// one process builds it while the others wait.
//
// Where Python must act, resume() returns that need as a value, and is called again with the
// outcome. The job holds a lease meanwhile, so it must be destroyed when Python gives up on it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "engine/console.hpp"
#include "frontends/load/library_entry.hpp"
#include "frontends/load/library_loader.hpp"
#include "storage/lease.hpp"

namespace torchmend {

// Asks Python to parse the script that called load(), which a cache hit does without.
struct ReadScript {};

// Asks Python to run torch's own checks of ninja and the compiler. They start processes, so they
// are put off until a cache miss.
struct RunTorchChecks {
  bool checks_compiler = true;  // false once it is replaced, when torch's warning would mislead
};

struct LoadResult {
  Report report;
  std::string mapped;  // the file that is in the process now, even after a failure; or ""
  Entry entry;         // that file in the cache, with what it was made from
};

class LoadJob {
 public:
  using Need = std::variant<ReadScript, RunTorchChecks, OpenLibrary, LoadResult>;

  // Throws Unrecognised for a build that has to be left to torch.
  LoadJob(Request request, Machine& machine, Console console);
  ~LoadJob();

  // After an OpenLibrary, `load_error` is the text of the exception, if there was one.
  Need resume(const std::optional<std::string>& load_error);
  // After a ReadScript: the request again, with what the script has shown.
  void note_script(const Request& read) {
    request_.line_overwriting_list = read.line_overwriting_list;
  }
  // After a RunTorchChecks: the later calls of the program, to be built beside this one.
  void look_ahead(std::vector<Request> guesses) { guesses_ = std::move(guesses); }

 private:
  struct Build;

  std::optional<Need> advance();
  std::optional<Need> look_in_cache();
  void build_once();
  void echo_ahead_log();
  void note_opening(const std::optional<std::string>& error);
  void end_attempt(std::optional<Failure> failure);
  Report end_build();
  Report cache_miss();
  LoadResult result();

  Request request_;
  Machine& machine_;
  Console console_;
  Plan plan_;
  LibraryLoader loader_;
  LibraryKey key_;
  std::vector<Request> guesses_;
  std::optional<Lease> lease_;
  Strings awaited_;  // the tokens of the builders that this process has waited for
  bool is_builder_ = false;
  std::string load_error_;  // why the last cached library did not load
  std::unique_ptr<Build> build_;
  std::optional<Report> report_;
};

}  // namespace torchmend
