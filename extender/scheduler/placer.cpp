#include "extender/scheduler/placer.h"

#include <algorithm>
#include <map>

#include "common/rules/scores.h"

namespace ballast::extender {
namespace {

// A binding takes a few milliseconds. Waiting for it costs less than refusing the next member and waking it again.
constexpr Duration kBindingPatience = 300ms;

}  // namespace

std::shared_ptr<const rules::Topology> Placer::TopologyFor(const NodesRequest& request) const {
  std::shared_ptr<const rules::Topology> cached = view_.Nodes();
  if (!request.whole_nodes) return cached;
  std::map<std::string_view, kube::NodePtr> unknown;
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    if (!cached->Find(request.names[i]))
      unknown[request.names[i]] = std::make_shared<const kube::Node>(kube::ParseNode((*request.whole_nodes)[i]));
  }
  if (unknown.empty()) return cached;
  std::vector<kube::NodePtr> nodes = cached->Nodes();
  for (auto& [name, node] : unknown) nodes.push_back(std::move(node));
  return std::make_shared<const rules::Topology>(std::move(nodes));
}

void Placer::AwaitSiblings(const kube::Pod& pod, const std::set<std::string>& groups) const {
  const rules::ReachOfClaim reach = view_.ReachIn(pod.ns);
  const auto pins = [&](const std::string& claim) {
    return !reach(claim).value_or(kube::NodeSelector()).terms.empty();
  };
  while (true) {
    const std::uint64_t revision = view_.Revision();
    MonoTime deadline = MonoTime::min();
    for (const OfferPtr& offer : offers_.OfSiblings(groups, pod.uid)) {
      const kube::PodPtr cached = view_.Cached().pods.Get(offer->pod->ns, offer->pod->name);
      const bool shown = cached && cached->uid == offer->pod->uid && !cached->AwaitsNode();
      if (!shown && !offer->shortlisted && std::ranges::none_of(offer->pod->claims, pins))
        deadline = std::max(deadline, offer->made + kBindingPatience);
    }
    if (MonoNow() >= deadline) return;
    view_.AwaitRevisionAfter(revision, deadline);
  }
}

// Brings the view as close to the truth about the pod's siblings as is needed and cheap.
Status Placer::Prepare(const kube::Pod& pod, const std::set<std::string>& groups) {
  if (Status health = view_.Cached().Health(); !health) return health;
  AwaitSiblings(pod, groups);
  std::vector<OfferPtr> expired = offers_.OfSiblings(groups, pod.uid);
  std::erase_if(expired, [now = MonoNow()](const OfferPtr& offer) { return !offer->Expired(now); });
  if (!catch_up_.InDoubt() && expired.empty()) return {};
  for (const std::string& group : groups) {
    if (Status confirmed = catch_up_.Confirm(group); !confirmed) return confirmed;
  }
  for (const OfferPtr& offer : expired) {
    if (offers_.Of(offer->pod->uid) == offer) offers_.Remove(offer->pod->uid);
  }
  return {};
}

Result<Filtered> Placer::Filter(const NodesRequest& request) {
  const kube::PodPtr& pod = request.pod;
  const auto cannot_check = [](const Status& why) { return why.error().Within("Ballast cannot check quorum now"); };
  if (!view_.Cached().Loaded()) return cannot_check(Error{"it has not read the cluster yet"});
  const std::set<std::string> groups = view_.GroupsSelecting(pod->ns, pod->labels);
  const Status prepared = groups.empty() ? Status() : Prepare(*pod, groups);

  const std::scoped_lock lock(deciding_);
  const auto situation =
      Situation::Of(view_, workloads_, pod, offers_.OfSiblings(groups, pod->uid), TopologyFor(request));
  if (!situation) return cannot_check(situation);
  if (situation->Groups().empty()) return Filtered{std::vector(request.names.size(), Filtered::kPasses)};
  if (!prepared && situation->Enforced()) {
    const Error error = cannot_check(prepared);
    reporter_.Refused(Action::kPlacement, situation->Groups()[0].Key(), *pod,
                      {rules::Reason::kStateUnknown, error.message});
    return error;
  }
  ReportWarnings(request, *situation);
  return Decide(request, *situation);
}

Filtered Placer::Decide(const NodesRequest& request, const Situation& situation) {
  Filtered filtered{std::vector(request.names.size(), Filtered::kPasses)};
  std::vector<Situation::Finding> findings;
  Offer offer{.pod = request.pod, .topology = situation.Nodes(), .made = MonoNow()};
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    const auto node = situation.Nodes()->Find(request.names[i]);
    if (const auto finding = situation.Check(node)) {
      filtered.outcomes[i] = static_cast<int>(std::ranges::find(findings, *finding) - findings.begin());
      if (filtered.outcomes[i] == std::ssize(findings)) findings.push_back(*finding);
    } else if (node) {
      offer.nodes.push_back(*node);
    }
  }
  for (const Situation::Finding& finding : findings) filtered.refusals.push_back(situation.Explain(finding));

  if (!offer.nodes.empty() || findings.empty()) {
    if (shortlist_ > 0 && offer.nodes.size() > 2 * shortlist_) Shorten(request, situation, offer, filtered);
    for (const rules::Group& group : situation.Groups()) offer.groups.push_back(group.Key());
    offers_.Add(std::move(offer));
    waker_.Forget(*request.pod);
    return filtered;
  }
  offers_.Remove(request.pod->uid);
  const auto because = [&](rules::Reason reason) {
    return std::ranges::find(filtered.refusals, reason, &rules::Refusal::reason);
  };
  waker_.Refused(request.pod, situation, because(rules::Reason::kNodeUnknown) != filtered.refusals.end());
  // A sibling in flight is the likeliest obstacle to go, so it is the one to report.
  const std::size_t main = (because(rules::Reason::kSiblingInFlight) - filtered.refusals.begin()) % findings.size();
  reporter_.Refused(Action::kPlacement, situation.Groups()[findings[main].group].Key(), *request.pod,
                    filtered.refusals[main]);
  return filtered;
}

// The scheduler pays to decode, score and send back each node that passes. Our scores outweigh its own, so it would
// choose among our best anyway. It shows reasons only when nothing passes.
void Placer::Shorten(const NodesRequest& request, const Situation& situation, Offer& offer, Filtered& filtered) {
  const bool warns =
      std::ranges::any_of(situation.Groups(), [](const rules::Group& group) { return group.quorum.OnlyWarns(); });
  if (warns) return;
  std::vector<std::size_t> positions;
  positions.reserve(offer.nodes.size());
  for (std::size_t i = 0; i < filtered.outcomes.size(); ++i) {
    if (filtered.outcomes[i] == Filtered::kPasses) {
      positions.push_back(i);
    } else {
      filtered.outcomes[i] = Filtered::kLeftOut;
    }
  }
  if (request.PodHasPreferences()) return;

  const std::vector<rules::NodeId> legal = std::exchange(offer.nodes, {});
  std::ranges::fill(filtered.outcomes, Filtered::kLeftOut);
  const std::size_t turn = TextHash()(request.pod->uid) + ++turn_ * shortlist_;
  for (const std::size_t i : rules::Shortlist(situation.Placements().front(), legal,
                                              census_.Around(situation.Groups().front()), shortlist_, turn)) {
    offer.nodes.push_back(legal[i]);
    filtered.outcomes[positions[i]] = Filtered::kPasses;
  }
  offer.shortlisted = true;
}

void Placer::ReportWarnings(const NodesRequest& request, const Situation& situation) const {
  std::optional<Situation::Finding> finding;
  for (const std::string_view name : request.names) {
    finding = situation.Check(situation.Nodes()->Find(name), true);
    if (!finding) return;
  }
  if (finding)
    reporter_.Refused(Action::kPlacement, situation.Groups()[finding->group].Key(), *request.pod,
                      situation.Explain(*finding), false);
}

std::vector<int> Placer::Prioritize(const NodesRequest& request) const {
  if (!view_.Cached().Loaded()) return {};
  const auto situation = Situation::Of(view_, workloads_, request.pod, {}, TopologyFor(request));
  if (!situation || situation->Groups().empty()) return {};

  std::vector<rules::NodeId> nodes;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    if (const auto node = situation->Nodes()->Find(request.names[i])) {
      nodes.push_back(*node);
      positions.push_back(i);
    }
  }
  // Of overlapping groups, the first by name has the say.
  const std::vector<int> known =
      rules::Score(situation->Placements().front(), nodes, census_.Around(situation->Groups().front()));
  std::vector<int> scores(request.names.size());
  for (std::size_t i = 0; i < known.size(); ++i) scores[positions[i]] = known[i];
  return scores;
}

}  // namespace ballast::extender
