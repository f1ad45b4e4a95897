// Gets a finished library into torch's build folder, and from there into the process.
#pragma once

#include <optional>
#include <string>

#include "build/jit.hpp"
#include "build/runner.hpp"
#include "cache/entries.hpp"

namespace torchmend {

class Opener {
 public:
  Opener(const Request& request, Machine& machine, const Loader& loader, std::string file_name)
      : request_(request), machine_(machine), loader_(loader), file_name_(std::move(file_name)) {}

  // Nothing if no entry under `key` suits this machine and loads here.
  std::optional<Report> open_cached(const std::string& key, const Plan& plan);
  std::optional<Failure> open(const Entry& entry);
  // What another process must know to take over the result of `plan`.
  Records rows_about(const Plan& plan, const Report& report);

  // Why the last cached library did not load; "" if none was turned down for that.
  const std::string& load_error() const { return load_error_; }
  JitResult result(Report report) const;

 private:
  bool suits(const Entry& entry);
  bool links_wrong_cuda(const Entry& entry, const Plan& plan);

  const Request& request_;
  Machine& machine_;
  const Loader& loader_;
  std::string file_name_;
  Strings unloadable_;
  std::string load_error_;
  Repairs placement_;
  JitResult result_;
};

}  // namespace torchmend
