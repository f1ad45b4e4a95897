// The System of a core that runs inside Python. That Python may work for a *client*: a process of
// another Python version, which cannot load the core (python/torchmend/_protocol/server.py). The
// client is then "this process": it owns the leases, maps the libraries and hears the signals.
#pragma once

#include "bindings/bindings.hpp"
#include "sys/posix_system.hpp"

namespace torchmend {

class PythonSystem final : public PosixSystem {
 public:
  // `client` is None, or a `_Client` of _core.pyi.
  explicit PythonSystem(pybind11::object client);

  std::optional<std::string> read_part(const std::string& path, std::uint64_t offset,
                                       std::size_t limit) override;
  std::optional<Symlink> read_link(const std::string& path) override;
  Self self() override;
  std::string mapped_library(const std::string& name) override;

 private:
  void throw_if_interrupted() const;

  pybind11::object client_;
  int process_;  // the client's, or 0
};

}  // namespace torchmend
