#include "common/rules/quorum/placement/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/text.h"

namespace ballast::rules {
namespace {

std::optional<kube::NodeSelector> Unbound(const std::string& /*claim*/) { return std::nullopt; }

// Finds moves one by one, and makes each in its own copy of the group.
class Mender {
 public:
  Mender(Destinations& destinations, Group group, const VolumeAffinities& affinity_of,
         const std::vector<std::string>& keys)
      : destinations_(destinations),
        topology_(destinations.Nodes()),
        group_(std::move(group)),
        affinity_of_(affinity_of),
        keys_(keys) {}

  Mending Run() && {
    while (Step()) {
    }
    return {std::move(moves_), Violations()};
  }

 private:
  // The others of one spread in each domain of one key, and the domain that the member is in.
  struct Load {
    const Axis* axis = nullptr;
    int cap = 0;
    std::map<DomainId, int> others;
    DomainId own = kNoDomain;

    int In(DomainId domain) const { return others.contains(domain) ? others.at(domain) : 0; }
  };

  // The coarsest key first, since leaving a zone also leaves a node.
  std::vector<Violation> Violations() const {
    std::vector<Violation> all;
    for (const std::string& key : keys_)
      std::ranges::move(FindCrowding(topology_, group_, affinity_of_, key), std::back_inserter(all));
    std::ranges::stable_sort(all, {}, [&](const Violation& each) { return topology_.Along(each.key).names.size(); });
    return all;
  }

  bool Step() {
    for (const Violation& violation : Violations()) {
      std::optional<Move> best;
      Member* chosen = nullptr;
      for (Member& member : group_.members) {
        if (!member.node || std::ranges::count(violation.voters, member.name) == 0 || !IsMadeAnew(member) ||
            std::ranges::count(moves_, member.name, &Move::member) > 0)
          continue;
        std::optional<Move> move = MoveOut(member, violation.key);
        if (!move || (best && std::pair(!move->pinned_by.empty(), member.primary) >
                                  std::pair(!best->pinned_by.empty(), chosen->primary)))
          continue;
        best = std::move(move);
        chosen = &member;
      }
      if (!best) continue;
      chosen->node = topology_.Nodes()[best->to];
      moves_.push_back(*std::move(best));
      return true;
    }
    return false;
  }

  std::vector<Load> LoadsBeside(const Member& member) const {
    std::vector<Load> loads;
    for (const Spread& spread : SpreadsOf(group_, member)) {
      for (const std::string& key : keys_) {
        Load& load = loads.emplace_back(Load{&topology_.Along(key), spread.cap});
        for (const Member& each : group_.members) {
          const auto name =
              each.votes && spread.Has(each) ? DomainOf(topology_, each, affinity_of_, key) : std::nullopt;
          const DomainId domain = name ? load.axis->Find(*name) : kNoDomain;
          if (each.name == member.name) {
            load.own = domain;
          } else if (domain != kNoDomain) {
            ++load.others[domain];
          }
        }
      }
    }
    return loads;
  }

  std::optional<Move> MoveOut(const Member& member, const std::string& key) {
    const std::vector<Load> loads = LoadsBeside(member);
    const auto no_room = [&](const Load& load) {
      const auto full = std::ranges::count_if(load.others, [&](const auto& each) { return each.second >= load.cap; });
      return load.axis->key == key && full == std::ssize(load.axis->names);
    };
    if (std::ranges::any_of(loads, no_room)) return std::nullopt;
    // Without a template its tolerations are not known, but it has borne the taints of its own node.
    const auto borne = [&](const kube::Taint& taint) {
      return member.stateful_set || taint.effect == kube::Taint::Effect::kPreferNoSchedule ||
             std::ranges::count(member.node->taints, taint) > 0;
    };
    const auto helps = [&](NodeId node) {
      return TakesPods(topology_.At(node)) && std::ranges::all_of(topology_.At(node).taints, borne) &&
             std::ranges::all_of(loads, [&](const Load& load) {
               const DomainId domain = load.axis->domain_of[node];
               if (domain == load.own) return load.axis->key != key;
               return domain != kNoDomain && load.In(domain) < load.cap;
             });
    };
    for (const VolumeAffinities& volumes : {affinity_of_, VolumeAffinities(Unbound)}) {
      const std::vector<NodeId>& nodes = destinations_.Suitable(group_, member, volumes);
      // Each group starts somewhere else, or all would be sent to one node.
      const std::size_t start = TextHash()(group_.Key());
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        const NodeId node = nodes[(start + i) % nodes.size()];
        if (helps(node))
          return Move{member.name, *topology_.Find(member.node->name), node,
                      Pins(member, topology_.At(node), affinity_of_)};
      }
    }
    return std::nullopt;
  }

  Destinations& destinations_;
  const Topology& topology_;
  Group group_;
  const VolumeAffinities& affinity_of_;
  const std::vector<std::string>& keys_;
  std::vector<Move> moves_;
};

}  // namespace

std::string Violation::Describe() const {
  return fmt::format("losing {}={} ({}) would leave {} of the {} {}", key, domain, Join(voters), left, need.Needed(),
                     need.name == "voters" ? "voters that quorum needs" : "that it needs for " + need.name);
}

std::vector<Violation> FindViolations(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of,
                                      const std::string& key) {
  std::map<std::string, std::optional<std::string>> places;  // by member; no domain on a node without the label
  std::vector<std::string> voters;
  for (const Member& member : group.members) {
    const auto domain = DomainOf(topology, member, affinity_of, key);
    if ((domain || member.node) && places.try_emplace(member.name, domain).second && member.votes)
      voters.push_back(member.name);
  }
  // A layout is about the voters that the application has today, whatever their number is meant to be.
  const int size = group.Voters().value_or(group.PlannedVoters());
  std::vector<Need> needs{{Need::Kind::kQuorum, "voters", voters, size, size - group.min_healthy.Of(size)}};
  std::ranges::copy_if(group.needs, std::back_inserter(needs),
                       [](const Need& need) { return TraitsOf(need.kind).layout && need.members && need.spare > 0; });

  std::vector<Violation> violations;
  for (Need& need : needs) {
    std::map<std::string, std::vector<std::string>> residents;
    int placed = 0;
    const std::vector<std::string> members = std::exchange(need.members, std::nullopt).value();
    for (const std::string& name : members) {
      const auto place = places.find(name);
      if (place == places.end()) continue;
      ++placed;
      if (place->second) residents[*place->second].push_back(name);
    }
    for (auto& [domain, names] : residents) {
      const int left = placed - static_cast<int>(names.size());
      if (left < need.Needed()) violations.push_back({key, domain, std::move(names), left, need});
    }
  }
  std::ranges::stable_sort(violations, {}, [](const Violation& each) { return std::pair(each.need.kind, each.left); });
  return violations;
}

std::vector<Violation> FindCrowding(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of,
                                    const std::string& key) {
  std::vector<Violation> violations = FindViolations(topology, group, affinity_of, key);
  std::erase_if(violations, [](const Violation& each) {
    return !TraitsOf(each.need.kind).spreads || std::ssize(each.voters) <= std::max(1, each.need.spare);
  });
  return violations;
}

Problem WeakestDomain(const Topology& topology, const Group& group, const VolumeAffinities& affinity_of) {
  for (const std::string& key : group.quorum.TopologyKeys()) {
    bool placed = false;
    for (const Member& member : group.members) {
      if (!member.votes) continue;
      const auto domain = DomainOf(topology, member, affinity_of, key);
      if (!domain && member.node) return fmt::format("{} is on a node without the label {}", member.name, key);
      placed = placed || domain;
    }
    if (!placed) return "no voter has a node yet";
    if (const auto violations = FindViolations(topology, group, affinity_of, key); !violations.empty())
      return violations.front().Describe();
  }
  return std::nullopt;
}

std::vector<std::string> Pins(const Member& member, const kube::Node& to, const VolumeAffinities& affinity_of) {
  std::vector<std::string> claims = Successor(member).claims;
  std::erase_if(claims, [&](const std::string& claim) {
    const auto reach = affinity_of(claim);
    return !reach || reach->Matches(to.name, to.labels);
  });
  return claims;
}

Mending PlanMoves(Destinations& destinations, Group group, const VolumeAffinities& affinity_of,
                  const std::vector<std::string>& keys) {
  return Mender(destinations, std::move(group), affinity_of, keys).Run();
}

}  // namespace ballast::rules
