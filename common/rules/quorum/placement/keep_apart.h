#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/rules/quorum/placement/placement.h"

// quorum.nativeAntiAffinity. A pod's terms can never be changed, and they repel every later pod that they match, so
// they must leave a way in for a member that is entitled to share a domain.
namespace ballast::rules {

// On a member that its siblings' terms must not match.
inline constexpr std::string_view kMayShareLabel = "ballast.dev/may-share-domain";
// On a member that has terms: their topology keys.
inline constexpr std::string_view kKeptApartAnnotation = "ballast.dev/kept-apart-by";

// What a new member gets.
struct Separation {
  std::vector<std::string> keys;  // one term for each
  kube::LabelSelector from;
  bool may_share = false;
  int most_together = 1;  // above one, it takes a spread constraint to say so
};

// `members` is the group's selector.
Separation Separate(const Topology& topology, const Group& group, const Member& member,
                    const VolumeAffinities& affinity_of, const kube::LabelSelector& members);

struct ApartTerm {
  std::string key;
  kube::LabelSelector selector;
};
using ApartTerms = std::map<std::string, std::vector<ApartTerm>>;  // by the name of the pod that has them

// The pod's required anti-affinity terms that Ballast gave it.
std::vector<ApartTerm> ParseApartTerms(JsonView pod);

struct Repulsion {
  std::string cause;
  std::string way_out;
};

// Set when such terms keep a waiting member from every node that Ballast allows it.
std::optional<Repulsion> FindRepulsion(const Topology& topology, const Group& group, const Member& member,
                                       const VolumeAffinities& affinity_of, const ApartTerms& terms);

}  // namespace ballast::rules
