#include "report/code_pages.hpp"

#include "util/format.hpp"

namespace torchmend {
namespace {

std::string fill(const char* form, Code code) {
  const auto& reference = reference_of(code);
  return formatted(form, std::string(name_of(code)), std::string(exception_name(code)),
                   std::string(reference.cause), std::string(reference.example),
                   std::string(reference.fix), std::string(reference.subject));
}

}  // namespace

std::string describe_code(Code code) {
  return fill("{0} ({1})\n  cause:   {2}\n  example: {3}\n  fix:     {4}\n  subject: {5}\n", code);
}

std::string codes_markdown() {
  std::string page =
      "# Codes\n\n"
      "<!-- Made from csrc/model/codes.inc; tests/explain/test_reference.py says how. "
      "-->\n\n"
      "Each diagnostic has one of these codes, and each code one exception class. Names never "
      "change.\n"
      "`torchmend explain --code CODE` prints an entry.\n";
  for (const auto code : all_codes()) {
    page += fill(
        "\n## {0}\n\n{2}\n\n```text\n{3}\n```\n\n- Fix: {4}\n- Subject: {5}\n- Exception: `{1}`\n",
        code);
  }
  return page;
}

std::string no_cause_advice(const Diagnostic& stop) {
  if (!stop.notes.empty()) {
    const auto quote = stop.evidence.empty() ? "" : "\nIts last exception:\n  | " + stop.evidence;
    return formatted("This log shows no cause that torchmend knows: {}.{}\nhelp: {}",
                     stop.notes.front(), quote, stop.help);
  }
  return "This log shows no cause, and no build. To capture one, keep both streams:\n"
         "  pip install -v --no-build-isolation . > build.log 2>&1\n"
         "  python train.py > build.log 2>&1      (in a new process, with one rank)\n"
         "Then run: torchmend explain build.log";
}

}  // namespace torchmend
