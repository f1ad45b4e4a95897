#include "speed/narrow/reach.hpp"

#include <utility>

#include "speed/narrow/heuristics.hpp"
#include "util/text.hpp"

namespace torchmend {
namespace {

// What compilers look up for language features that do not spell the name.
constexpr std::string_view kUnspelled =
    "begin end get tuple_size tuple_element type value initializer_list type_info bad_alloc "
    "bad_cast bad_typeid bad_array_new_length nothrow_t align_val_t destroying_delete_t byte "
    "terminate size_t ptrdiff_t nullptr_t strong_ordering weak_ordering partial_ordering less "
    "greater equal equivalent unordered __impl size data";

using Pieces = std::vector<Index>;

// True for a friend or a qualified definition, which may belong to another scope than the one in
// which it is written.
bool is_elsewhere(const Piece& piece) {
  return piece.has(is_friend) || (!piece.qualifiers.empty() && piece.shape != Shape::import);
}

class Reach {
 public:
  // Without `used`, this is the first pass, in which heuristics skip those of torch's pieces that
  // seldom matter.
  Reach(Unit& unit, const Flags* used)
      : unit_(unit),
        tokens_(unit.tokens),
        pieces_(unit.outline.pieces),
        used_(used),
        is_users_(users_functions(tokens_)),
        is_wanted_(pieces_.size()),
        is_kept_(pieces_.size()),
        names_(tokens_.name_count()),
        is_in_play_(unit.outline.namespaces.size()),
        waiting_for_space_(is_in_play_.size()) {}

  Flags run() {
    for (Index index = 0; index < pieces_.size(); ++index) enrol(index);
    const Searched everywhere(is_in_play_.size(), true);
    const auto last = tokens_.size();
    for (const auto name : tokens_.pragma_names()) follow(name, {last, true, &everywhere});
    const auto& in_std = unit_.mentions.inside(tokens_.find_name("std"));
    for (const auto& word : split(kUnspelled, " ")) {
      const bool is_call = is_one_of(word, {"begin", "end", "get"});
      follow(tokens_.find_name(word), {last, true, &in_std, is_call});
    }
    while (!ready_.empty()) {
      const auto index = ready_.back();
      ready_.pop_back();
      if (may_keep(index)) keep(index);
    }
    return is_kept_;
  }

 private:
  struct Name {
    Pieces members;  // a piece leaves these four lists once it is wanted
    Pieces methods;
    Pieces plain_methods;  // of torch's ordinary classes, which other libraries seldom call
    Pieces in_namespaces;
    Pieces waiting_for_type;
    Pieces waiting_for_object;  // while the class is only pointed at
    Spaces kept_types;
    bool has_static_method = false;
    bool is_called = false;
    bool is_called_by_user = false;
  };

  bool uses_heuristics_for(const Piece& piece) const {
    return used_ == nullptr && piece.origin == Origin::torch;
  }

  bool waits_for_no_name(const Piece& piece) const {
    if (uses_heuristics_for(piece) && piece.has(is_virtual) && piece.body.empty()) return false;
    const bool is_special = piece.has(is_operator) || has(piece.qualifiers, piece.name);
    return !piece.is_inert || piece.shape == Shape::assertion ||
           (is_elsewhere(piece) && is_special);
  }

  void enrol(Index index) {
    const auto& piece = pieces_[index];
    if (uses_heuristics_for(piece) && is_seldom_used(unit_, piece)) return;
    // A definition outside the class does not repeat `static`, but it comes later.
    if (piece.is_member() && piece.shape == Shape::function && piece.has(is_static)) {
      names_[piece.name].has_static_method = true;
    }
    if (uses_heuristics_for(piece) && serves_construction(unit_, piece)) {
      names_[pieces_[piece.parent].name].waiting_for_object.push_back(index);
      if (!piece.has(is_virtual)) return;
    } else if (waits_for_no_name(piece)) {
      return want(index);
    }
    piece.has(is_operator) ? want_once_in_play(index) : list_by_name(index);
  }

  void list_by_name(Index index) {
    const auto& piece = pieces_[index];
    std::vector<NameId> names;
    if (piece.name != kNoName) names.push_back(piece.name);
    if (piece.shape == Shape::enumeration && !piece.has(is_scoped)) {
      for (const auto at : piece.listed_names) names.push_back(tokens_[at].name);
    }
    const bool is_qualified = is_elsewhere(piece) && !piece.qualifiers.empty();
    const bool is_in_class = is_qualified
                                 ? unit_.outline.namespaces.named(piece.qualifiers.back()).empty()
                                 : piece.is_member();
    const bool is_class_too = is_qualified && unit_.mentions.names_type(piece.qualifiers.back());
    for (const auto id : names) {
      auto& name = names_[id];
      if (!is_in_class || piece.has(is_friend)) name.in_namespaces.push_back(index);
      if (is_in_class || piece.has(is_friend) || is_class_too) {
        list_for_member(piece, name).push_back(index);
      }
    }
  }

  Pieces& list_for_member(const Piece& piece, Name& name) const {
    if (piece.shape != Shape::function || name.has_static_method) return name.members;
    const auto& owner = piece.is_member() ? pieces_[piece.parent] : piece;
    return uses_heuristics_for(piece) && owner.template_heads.empty() ? name.plain_methods
                                                                      : name.methods;
  }

  bool is_in_sight(const Piece& piece, const Searched& searched) const {
    if (!is_elsewhere(piece)) return searched[piece.space];
    if (piece.has(is_friend)) return true;
    const auto& homes = unit_.outline.namespaces.named(piece.qualifiers.back());
    return std::any_of(homes.begin(), homes.end(), [&](Space home) { return searched[home]; });
  }

  void want(Index index) {
    if (!is_wanted_[index]) ready_.push_back(index);
    is_wanted_[index] = true;
  }

  void want_all(Pieces& pieces) {
    for (const auto index : pieces) want(index);
    pieces.clear();
  }

  template <typename Test>
  void want_if(Pieces& pieces, const Test& test) {
    const auto is_taken = [&](Index index) -> bool {
      if (test(pieces_[index])) want(index);
      return is_wanted_[index];
    };
    pieces.erase(std::remove_if(pieces.begin(), pieces.end(), is_taken), pieces.end());
  }

  // Wants the piece once kept code lies in its namespace or sees it. Argument-dependent lookup
  // searches the namespaces of the arguments' types, and only kept code can supply such a type.
  void want_once_in_play(Index index) {
    const auto space = pieces_[index].space;
    waiting_for_space_[space].push_back(index);
    if (is_in_play_[space]) want_all(waiting_for_space_[space]);
  }

  void follow(NameId id, const Mention& mention) {
    auto& name = names_[id];
    if (mention.may_be_member) want_all(name.members);
    // Even without a call, the user's code can tell whether a method exists: `decltype(x.name)`
    // fails if a second base class has that name too.
    const bool may_detect =
        used_ != nullptr && mention.may_be_member && tokens_[mention.at].origin == Origin::user;
    if (mention.may_be_method || may_detect) want_all(name.methods);
    if (mention.may_be_method && tokens_[mention.at].origin != Origin::library) {
      want_if(name.plain_methods,
              [&](const Piece& method) { return looks_like_call_of(unit_, mention, method); });
    }
    if (mention.searched == nullptr) return;
    if (!name.waiting_for_object.empty() && !only_points_at(tokens_, mention)) {
      want_all(name.waiting_for_object);
    }
    want_if(name.in_namespaces, [&](const Piece& piece) {
      return !(uses_heuristics_for(piece) && comes_too_early(tokens_, mention, piece)) &&
             is_in_sight(piece, *mention.searched);
    });
    const bool is_by_user = tokens_[mention.at].origin == Origin::user && !is_users_[id];
    if (mention.may_be_call) follow_call(name, is_by_user);
  }

  // Models argument-dependent lookup for a call. The first pass assumes that a library's calls rely
  // on it only for the helper functions of a type.
  void follow_call(Name& name, bool is_by_user) {
    if (std::exchange(is_by_user ? name.is_called_by_user : name.is_called, true)) return;
    for (const auto index : name.in_namespaces) {
      const auto& piece = pieces_[index];
      if (piece.shape != Shape::function && piece.shape != Shape::import) continue;
      if (is_by_user || !uses_heuristics_for(piece) || unit_.needs.is_helper_of_type(piece)) {
        want_once_in_play(index);
      }
    }
  }

  // True for a friend function that is defined in a class but takes no parameter of that class. It
  // can be redeclared outside, and called by code that never names the class, so it keeps the
  // class.
  bool is_unrelated_friend(const Piece& piece) const {
    if (!piece.is_member() || !piece.has(is_friend) || piece.body.empty()) return false;
    const auto& host = pieces_[piece.parent];
    for (auto at = piece.parameters.begin; at < piece.parameters.end; ++at) {
      if (tokens_[at].name == host.name) return false;
    }
    return host.template_heads.empty();
  }

  bool may_keep(Index index) {
    const auto& piece = pieces_[index];
    if (is_unrelated_friend(piece)) {
      for (auto host = piece.parent; host != kNoPiece; host = pieces_[host].parent) want(host);
    }
    if (is_kept_[index] || (piece.is_member() && !is_kept_[piece.parent])) return false;
    if (!piece.is_inert) return true;
    for (const auto& need : unit_.needs.of(piece)) {
      const auto& kept = names_[need.type].kept_types;
      const bool is_met =
          std::any_of(kept.begin(), kept.end(), [&](Space home) { return has(need.homes, home); });
      if (is_met || !(need.is_certain || uses_heuristics_for(piece))) continue;
      names_[need.type].waiting_for_type.push_back(index);
      return false;
    }
    return true;
  }

  void keep(Index index) {
    const auto& piece = pieces_[index];
    is_kept_[index] = true;
    if ((piece.is_type() || piece.shape == Shape::alias) && !piece.is_member()) {
      add_once(names_[piece.name].kept_types, piece.space);
      append(ready_, std::exchange(names_[piece.name].waiting_for_type, {}));
    }
    for (const auto member : piece.members) {
      if (is_wanted_[member]) ready_.push_back(member);
    }
    const auto skipped =
        uses_heuristics_for(piece) ? unit_.needs.handed_in(piece) : std::vector<Span>{};
    const auto take = [&](const Mention& mention) {
      const auto holds = [&](Span span) {
        return span.begin <= mention.at && mention.at < span.end;
      };
      if (std::none_of(skipped.begin(), skipped.end(), holds)) {
        follow(tokens_[mention.at].name, mention);
      }
    };
    const bool is_hollow = used_ != nullptr && piece.may_lose_body && !(*used_)[index];
    const auto seen =
        unit_.mentions.read(piece, is_hollow ? piece.body.begin : piece.whole.end, take);
    for (Space space = 0; space < seen.size(); ++space) {
      if (!seen[space]) continue;
      is_in_play_[space] = true;
      want_all(waiting_for_space_[space]);
    }
  }

  Unit& unit_;
  const Tokens& tokens_;
  const std::vector<Piece>& pieces_;
  const Flags* used_;
  std::vector<bool> is_users_;
  Flags is_wanted_;
  Flags is_kept_;
  std::vector<Name> names_;
  Searched is_in_play_;  // kept code lies in this namespace, or sees it
  std::vector<Pieces> waiting_for_space_;
  Pieces ready_;
};

}  // namespace

Unit::Unit(std::string_view text, const OriginOf& origin_of)
    : tokens(text, origin_of),
      outline(outline_of(tokens)),
      mentions(tokens, outline),
      needs(tokens, outline, mentions) {}

Flags likely_used(Unit& unit) {
  return Reach(unit, nullptr).run();
}

Flags reachable(Unit& unit, const Flags& used) {
  return Reach(unit, &used).run();
}

}  // namespace torchmend
