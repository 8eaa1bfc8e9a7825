#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/audit/parts.h"
#include "cli/output/shell.h"
#include "common/base/text.h"

namespace ballast::cli {
namespace {

constexpr std::size_t kSmallestPile = 3;

std::optional<std::string> SwitchoverCommand(const GroupView& view, const rules::Member& to) {
  const api::GroupSpec& spec = view.facts.group->spec;
  const rules::Member& from = *view.group.Primary();
  if (spec.profile == "cnpg") {
    return fmt::format("kubectl cnpg promote -n {} -- {} {}", ShellWord(view.group.ns), ShellWord(spec.target_name),
                       ShellWord(to.name));
  }
  if (spec.profile != "patroni") return std::nullopt;
  return fmt::format("{} -- patronictl switchover --candidate={}",
                     KubectlOn(view.group.ns, "exec -it", "pod", from.name), ShellWord(to.name));
}

// The primaries in each domain of one key.
class Piles {
 public:
  Piles(const Survey& survey, std::string_view key, const std::set<const GroupView*>& reported) : key_(key) {
    for (const GroupView& view : survey.groups) {
      const rules::Member* primary = view.group.Primary();
      // A class that asks for its primaries in one place has piled them up on purpose.
      const api::PrimaryPolicy* policy = view.group.PrimaryPolicy();
      if (primary == nullptr || view.group.members.size() < 2 || (policy != nullptr && !policy->affinity.empty()) ||
          DomainOf(*primary).empty() || reported.contains(&view))
        continue;
      ++total_;
      piles_[DomainOf(*primary)].push_back(&view);
      for (const rules::Member& member : view.group.members) {
        if (!DomainOf(member).empty()) load_[DomainOf(member)] += member.primary ? 1 : 0;
      }
    }
  }

  void Report(std::set<const GroupView*>& reported, Findings& findings) {
    for (const auto& [domain, groups] : piles_) {
      const std::size_t fair = (total_ + load_.size() - 1) / load_.size();
      if (groups.size() < kSmallestPile || load_.size() < 2 || (groups.size() <= 2 * fair && groups.size() < total_))
        continue;
      std::vector<std::string> names;
      for (const GroupView* view : groups) names.push_back(view->group.Key());
      Finding finding{Level::kWarning, "PrimariesPiledUp", std::string(domain),
                      fmt::format("{}={} holds {} of the {} primaries, which would all fail over at once: {}", key_,
                                  domain, groups.size(), total_, JoinSome(names))};
      if (std::ranges::any_of(groups,
                              [](const GroupView* view) { return view->assumed && !view->facts.operator_object; }))
        finding.guess = "a primary is known by its pod's role label or annotation";
      Spread(std::span(groups).subspan(fair), finding);
      reported.insert(groups.begin(), groups.end());
      findings.push_back(std::move(finding));
    }
  }

 private:
  std::string_view DomainOf(const rules::Member& member) const {
    return member.node ? member.node->labels.Get(key_) : "";
  }

  void Spread(std::span<const GroupView* const> surplus, Finding& finding) {
    std::vector<std::string> switches;
    for (const GroupView* view : surplus) {
      const rules::Member* best = view->group.Primary();
      for (const rules::Member& member : view->group.members) {
        const bool fit =
            member.Healthy() && member.votes && member.electable && !member.unfit && !DomainOf(member).empty();
        if (fit && load_[DomainOf(member)] + (best->primary ? 1 : 0) < load_[DomainOf(*best)]) best = &member;
      }
      if (best->primary) continue;
      --load_[DomainOf(*view->group.Primary())];
      ++load_[DomainOf(*best)];
      switches.push_back(fmt::format("{} to {} on {}", view->group.Key(), best->name, best->node->name));
      if (auto command = SwitchoverCommand(*view, *best)) finding.commands.push_back(*std::move(command));
    }
    finding.fix = switches.empty() ? "none has a healthy standby in a quieter place, so move standbys first"
                                   : fmt::format("switch over {}. A class with primary.spreadBy: {} keeps them apart",
                                                 JoinSome(switches), key_);
  }

  const std::string_view key_;
  std::size_t total_ = 0;
  std::map<std::string_view, std::vector<const GroupView*>> piles_;
  std::map<std::string_view, int> load_;  // of every domain that has a member, and so could have a primary
};

}  // namespace

void AuditPrimaries(const Survey& survey, Findings& findings) {
  std::set<const GroupView*> reported;
  for (const std::string_view key : {kube::kHostnameLabel, kube::kZoneLabel})
    Piles(survey, key, reported).Report(reported, findings);
}

}  // namespace ballast::cli
