// The table of what torch and CUDA have removed, how torchmend gives it back, and how it is written
// today. A unit test checks that every repairable row is used by a source in tests/porting.
// To add a name, add a row in constructs.cpp, define it in its family's header under
// python/torchmend/_compat, and see that diagnose/removed_apis.cpp knows it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/version.hpp"

namespace torchmend::port {

enum class Vendor { torch, cuda };

enum class Method {
  header,        // a compatibility header gives it back
  edit,          // the private copy has today's form
  risky_edit,    // the same, but today's form may mean something else
  unrepairable,  // it is only listed
};

struct Construct {
  // Tokens to look for. "at" stands for c10 and torch too, "<>" for any template arguments, and a
  // final "*" for any ending of a name. A removed header is "#" and its name.
  std::string pattern;
  // What replaces them; $1 to $3 are the template arguments. For a header, the ones that replace
  // it. "?" if there is no mechanical edit.
  std::string today;
  std::string needs;       // the headers that today's form needs
  int dropped = 0;         // the argument that today's form lacks, counted from 1
  std::string definition;  // a helper that today's form calls
  Method method = Method::header;
  std::string family;  // the compatibility header
  Vendor vendor = Vendor::torch;
  Version removed_in;

  // As a compiler's error names it: "THCudaCheck", "cub::Sum", "THC/THC.h".
  std::string name() const;
};

const std::vector<Construct>& all_constructs();
// Null if that header was never removed.
const Construct* removed_header(std::string_view name);

}  // namespace torchmend::port
