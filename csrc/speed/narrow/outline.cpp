#include "speed/narrow/outline.hpp"

#include "util/text.hpp"

namespace torchmend {
namespace {

constexpr int kDeepestNesting = 100;

struct Scope {
  Space space = kGlobalSpace;
  Index type = kNoPiece;
  bool is_unnamed = false;
  int depth = 0;
};

class Outliner {
 public:
  explicit Outliner(const Tokens& tokens) : tokens_(tokens) {}

  Outline run() {
    read_scope({0, tokens_.size()}, {});
    // An alias inside a function is taken to hold everywhere.
    for (Index at = 0, keyword = tokens_.find_name("namespace"); at < tokens_.size(); ++at) {
      if (keyword == kNoName || tokens_[at].name != keyword || tokens_.text(at + 2) != "=")
        continue;
      const auto name = tokens_[at + 1].name;
      while (at < tokens_.size() && tokens_.text(at) != ";") ++at;
      outline_.namespaces.alias(name, tokens_[at - 1].name);
    }
    return std::move(outline_);
  }

 private:
  // The brace that opens a namespace or a linkage block at `at`; 0 if there is none.
  Index opening_of_block(Index at) const {
    if (tokens_.text(at) == "extern" && starts_with(tokens_.text(at + 1), "\"")) {
      return tokens_.text(at + 2) == "{" ? at + 2 : 0;
    }
    if (tokens_.text(at) == "inline") ++at;
    if (tokens_.text(at) != "namespace") return 0;
    while (at < tokens_.size() && !is_one_of(tokens_.text(at), {"{", "=", ";", "}"}))
      at = tokens_.past(at);
    return tokens_.text(at) == "{" ? at : 0;
  }

  Scope enter(Span head, Scope scope) {
    scope.is_unnamed = scope.is_unnamed || tokens_.text(head.end - 1) == "namespace";
    bool is_inline = false;
    for (auto at = head.begin; at < head.end; at = tokens_.past(at)) {
      const auto word = tokens_.text(at);
      if (word == "inline") is_inline = true;
      if (!tokens_.is_word(at) || is_one_of(word, {"inline", "namespace", "extern"}) ||
          tokens_.text(at + 1) == "(") {
        continue;
      }
      if (is_inline) outline_.namespaces.merge(scope.space, tokens_[at].name);
      scope.space = outline_.namespaces.open(scope.space, tokens_[at].name);
      is_inline = false;
    }
    return scope;
  }

  void read_scope(Span span, Scope scope) {
    if (++scope.depth > kDeepestNesting) throw NeedsFullHeaders("it is nested too deeply");
    for (auto at = span.begin; at < span.end;) {
      if (const auto brace = opening_of_block(at)) {
        read_scope({brace + 1, tokens_[brace].partner}, enter({at, brace}, scope));
        at = tokens_.past(brace);
      } else if (is_one_of(tokens_.text(at), {"public", "protected", "private", ":", ";"})) {
        ++at;
      } else {
        Piece piece{read_declaration(tokens_, at, span.end), scope.space, scope.type};
        at = piece.whole.end;
        add(std::move(piece), scope);
      }
    }
  }

  Origin origin_of(Span span) const {
    auto least = Origin::torch;
    for (auto at = span.begin; at < span.end; ++at) least = std::min(least, tokens_[at].origin);
    return least;
  }

  // `static Registrar r(name);` has the shape of a function.
  bool may_be_variable(const Piece& function, const Scope& scope) const {
    const auto parameters = function.parameters;
    const bool is_pointer = is_one_of(tokens_.text(function.name_at - 1), {"*", "&"});
    const bool fits_in_header = scope.is_unnamed || function.has(is_static | is_inline) ||
                                (function.has(is_const) && !is_pointer);
    if (!fits_in_header || function.has(is_template | is_operator) || parameters.empty())
      return false;
    // `a * b` could be a product, but `a b` and `= delete` are no expressions.
    for (auto at = parameters.begin; at + 1 < parameters.end;) {
      const bool is_type =
          tokens_.is_word(at) && !is_one_of(tokens_.text(at), {"new", "sizeof", "not"});
      if (is_type && tokens_.is_word(at + 1)) return false;
      at = (tokens_.text(at) == "<" ? past_angles(tokens_, at) : std::nullopt)
               .value_or(tokens_.past(at));
    }
    return tokens_.text(function.whole.end - 2) != "delete";
  }

  bool is_inert(const Piece& piece, const Scope& scope) const {
    if (piece.origin == Origin::user || piece.has(is_retained | is_virtual)) return false;
    if (piece.has(is_instantiation) && !piece.has(is_extern)) return false;
    switch (piece.shape) {
      case Shape::function:
        if (piece.is_member()) {
          return piece.name != outline_.pieces[piece.parent].name && !piece.has(is_operator);
        }
        if (piece.body.empty()) return !may_be_variable(piece, scope);
        return piece.has(is_template | is_inline | is_constexpr);
      case Shape::variable:
        if (piece.has(is_on_device) && !piece.has(is_template)) return false;
        if (piece.is_member()) return piece.has(is_constexpr);
        return piece.has(is_template | is_constexpr) ||
               (piece.has(is_extern) && piece.body.empty());
      case Shape::import:
      case Shape::assertion:
        return !piece.is_member();
      case Shape::type:
        return piece.name != kNoName;
      case Shape::alias:
      case Shape::enumeration:
        return true;
      case Shape::directive:
      case Shape::unknown:
        break;
    }
    return false;
  }

  // A function keeps its body if constant evaluation or a deduced return type may depend on it, or
  // if it is device code.
  bool may_lose_body(const Piece& piece) const {
    if (piece.origin != Origin::torch || piece.shape != Shape::function || piece.body.empty() ||
        piece.has(is_constexpr | is_retained | is_on_device) ||
        !(piece.is_inert || piece.is_member())) {
      return false;
    }
    for (auto at = piece.whole.begin; at < piece.body.begin; ++at) {
      if (tokens_.text(at) == "auto") return false;
    }
    return true;
  }

  void add(Piece piece, Scope scope) {
    auto& pieces = outline_.pieces;
    piece.origin = origin_of(piece.whole);
    piece.is_inert = is_inert(piece, scope);
    if (piece.shape == Shape::directive) outline_.namespaces.nominate(piece.space, piece.name);
    const auto index = static_cast<Index>(pieces.size());
    if (piece.is_member()) pieces[piece.parent].members.push_back(index);
    const auto body = piece.shape == Shape::type && piece.is_inert ? piece.body : Span{};
    piece.may_lose_body = may_lose_body(piece);
    pieces.push_back(std::move(piece));
    scope.type = index;
    if (!body.empty()) read_scope({body.begin + 1, body.end - 1}, scope);
  }

  const Tokens& tokens_;
  Outline outline_;
};

}  // namespace

Outline outline_of(const Tokens& tokens) {
  return Outliner(tokens).run();
}

}  // namespace torchmend
