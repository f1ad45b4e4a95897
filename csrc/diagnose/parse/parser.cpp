#include "diagnose/parse/parser.hpp"

#include "diagnose/parse/origin.hpp"
#include "diagnose/text/canonical.hpp"
#include "diagnose/text/translations.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kWindowSize = std::size_t{2} << 20U;
constexpr std::size_t kLongestMessage = std::size_t{32} << 10U;
// nvcc lists every candidate for an operator before it says which line used the template.
constexpr std::size_t kLookAhead = std::size_t{256} << 10U;
// On a joined line, a phrase further than this from a head belongs to a later message.
constexpr std::size_t kReachOfHead = 400;
constexpr std::size_t kReachOfCode = 120;
constexpr std::size_t kLongestSequel = 1024;

// The next lines, which may hold the rest of a message.
std::string_view sequel(std::string_view text, int lines) {
  text = text.substr(0, kLongestSequel);
  std::size_t end = 0;
  for (; lines > 0 && end != std::string_view::npos; --lines) end = text.find('\n', end + 1);
  return text.substr(0, end);
}

// Adds `message` to the record's text. `rest` is the part of it after the first line.
void add_message(Record& record, std::string_view message, std::string_view rest) {
  const auto english = [](std::string text) {
    return is_numbered(text) ? text : in_english(std::move(text));
  };
  const auto whole = english(canonical(message));
  const auto first_line = message.substr(0, message.size() - std::min(rest.size(), message.size()));
  const auto line_size = rest.size() <= 1 ? whole.size() : english(canonical(first_line)).size();
  record.text += whole;
  record.line_end = record.message_begin + std::min(line_size, whole.size());
}

// Where the next window starts: at a message if possible, else at a line, else at a word.
std::size_t window_cut(std::string_view text, const std::vector<Head>& heads) {
  const auto latest = text.size() - kLookAhead;
  const auto earliest = latest - kLongestMessage;
  for (auto head = heads.rbegin(); head != heads.rend() && head->origin.begin > earliest; ++head) {
    if (head->origin.begin <= latest) return head->origin.begin;
  }
  const auto stretch = text.substr(earliest, kLongestMessage);
  const auto gap = contains(stretch, "\n") ? stretch.rfind('\n') : stretch.rfind(' ');
  return gap == std::string_view::npos ? latest : earliest + gap + 1;
}

bool starts_finding(const Head& head) {
  return head.tone != Tone::plain && head.tone != Tone::source && head.tone != Tone::note;
}

// gcc may word its reason against a candidate as an error, after a note that announces it.
bool announces_reason(std::string_view text, const Head& head) {
  return head.tone == Tone::note &&
         contains_any(before(text.substr(head.message_begin, kReachOfCode), "\n"),
                      {"substitution failed", "would be ill-formed"});
}

// Where the text about an error ends. `next` is the head after the error's own.
std::size_t end_of_follow_up(std::string_view text, const std::vector<Head>& heads,
                             std::vector<Head>::const_iterator next) {
  const auto start = next == heads.end() ? 0 : next->origin.begin;
  for (bool is_announced = false; next != heads.end(); ++next) {
    const bool is_nested = is_announced || starts_with(text.substr(next->origin.begin), "• ");
    const bool is_reason =
        is_nested && next->tone == Tone::error && next->origin.begin - start < kLookAhead;
    if (starts_finding(*next) && !is_reason) return next->origin.begin;
    if (is_reason || next->tone == Tone::note) is_announced = announces_reason(text, *next);
  }
  return text.size();
}

}  // namespace

void Parser::feed(std::string_view text) {
  window_ += text;
  if (window_.size() >= kWindowSize) read(false);
}

void Parser::finish() {
  read(true);
}

void Parser::read(bool is_last) {
  const auto scan = scanner_.scan(window_);
  const auto cut = is_last ? window_.size() : window_cut(window_, scan.heads);
  auto next_head = scan.heads.begin();
  const auto passage_end = [&] {
    return next_head == scan.heads.end() ? window_.size() : next_head->origin.begin;
  };
  Lines lines(window_);
  Passage passage{Head{}, passage_end()};
  std::size_t follow_up_end = 0;
  for (const auto& [sign, at] : scan.landmarks) {
    if (at >= cut) break;
    if (sign == Sign::head) {
      const Head& head = *next_head++;
      passage = {head, passage_end()};
      if (head.tone == Tone::error && head.origin.begin < follow_up_end) {
        passage.read_until = passage.end;  // it is a reason, and part of the error before it
      } else {
        if (head.tone == Tone::error) {
          passage.follow_up_end = follow_up_end = end_of_follow_up(window_, scan.heads, next_head);
        }
        read_head(passage, lines);
      }
      if (starts_finding(head) || head.tone == Tone::note) {
        lead_in_begin_ = head.message_begin;
        earlier_lead_in_.clear();
      }
    } else if (sign == Sign::flag) {
      read_flag(passage, at, lines.around(at));
    } else if (at >= passage.read_until) {
      read_phrase(passage, at, lines.around(at));
    }
  }
  if (earlier_lead_in_.size() > kLookAhead) earlier_lead_in_.clear();
  const auto kept = std::max(std::min(lead_in_begin_, cut), cut - std::min(cut, kLookAhead));
  earlier_lead_in_.append(window_, kept, cut - kept);
  lead_in_begin_ = 0;
  window_.erase(0, cut);
}

void Parser::read_head(Passage& passage, Lines& lines) {
  const Head& head = passage.head;
  if (head.tone == Tone::step) {
    command_.clear();
    ++step_;
  }
  saw_failure_ = saw_failure_ || head.tone == Tone::failure || head.tone == Tone::error;
  if (head.tone != Tone::error) return;
  auto first_word = head.message_begin;  // it may stand on the next line
  while (first_word < passage.end && is_space(window_[first_word])) ++first_word;
  passage.read_until =
      std::min({lines.around(first_word).end, passage.end, head.message_begin + kLongestMessage});
  const std::string_view text = window_;
  const auto begin = std::min(lead_in_begin_, head.origin.begin);
  auto lead_in = text.substr(begin, head.origin.begin - begin);
  if (!earlier_lead_in_.empty()) lead_in = earlier_lead_in_.append(lead_in);
  Record record;
  record.lead_in = lead_in.substr(lead_in.size() - std::min(lead_in.size(), kLookAhead));
  record.follow_up = text.substr(0, passage.follow_up_end)
                         .substr(std::min(head.message_begin, passage.follow_up_end), kLookAhead);
  emit(std::move(record), head, passage.read_until, passage.end);
}

void Parser::read_flag(Passage& passage, std::size_t at, Span line) {
  const Head& head = passage.head;
  const bool is_message =
      head.tone == Tone::error || head.tone == Tone::warning || head.tone == Tone::note;
  if (at < passage.command_end || (is_message && head.message_begin >= line.begin)) return;
  const auto begin = std::max(line.begin, head.origin.begin);
  const auto end = std::min(line.end, passage.end);
  const auto text = std::string_view(window_).substr(begin, end - begin);
  if (passage.command_end == 0 || starts_command(text)) {
    command_.clear();
    ++step_;
  } else if (begin - passage.command_end < kLongestSequel) {  // wrapped lines with no telling flag
    command_.append(
        std::string_view(window_).substr(passage.command_end, begin - passage.command_end));
  }
  command_.append(text);
  passage.command_end = end;
}

void Parser::read_phrase(Passage& passage, std::size_t at, Span line) {
  const std::string_view text = window_;
  Head head = passage.head;
  const auto reach = head.tone == Tone::source ? kReachOfCode : kReachOfHead;
  const bool is_near = head.message_begin >= line.begin && at <= head.message_begin + reach;
  // A phrase in a quoted line of code is ignored, since compilers quote code for warnings too. A
  // quoted #error directive counts, as it is shown only when it was reached.
  const auto lead = text.substr(line.begin, std::min(at - line.begin, kReachOfCode));
  const bool is_directive = contains(lead, "#error");
  if (is_near && head.tone == Tone::source && !is_directive) return;
  if (!is_near) {
    if (!is_directive && is_underlined(text, line)) return;
    const auto first = std::max(line.begin, head.origin.begin);
    const auto begin =
        at - first <= kReachOfHead ? first : std::max(first, word_begin(text, at - 2));
    head = {Tone::plain, {begin, begin}, begin};
  }
  passage.read_until = std::min({line.end, passage.end, at + kLongestSequel});
  emit({}, head, passage.read_until, passage.end);
}

void Parser::emit(Record record, const Head& head, std::size_t line_end, std::size_t end) {
  const auto between = [&](std::size_t from, std::size_t to) {
    return std::string_view(window_).substr(from, std::max(from, to) - from);
  };
  record.tone = head.tone;
  record.evidence = trim(between(head.origin.begin, line_end));
  record.origin = between(head.origin.begin, head.origin.end);
  record.location = parse_location(record.origin);
  record.preceding =
      between(head.origin.begin - std::min(head.origin.begin, kReachOfHead), head.origin.begin);
  record.text = canonical(between(head.origin.begin, head.message_begin));
  if (!record.text.empty()) record.text += ' ';
  record.message_begin = record.text.size();
  const auto rest = sequel(between(line_end, end), record.location.line > 0 ? 12 : 4);
  add_message(record, between(head.message_begin, line_end + rest.size()), rest);
  record.command = &command_;
  record.step = step_;
  sink_(record);
}

}  // namespace torchmend::logs
