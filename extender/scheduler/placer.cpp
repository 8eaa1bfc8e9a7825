#include "extender/scheduler/placer.h"

#include <algorithm>
#include <map>

#include "common/rules/primary/scores.h"

namespace ballast::extender {
namespace {

// A binding takes a few milliseconds. Waiting for it costs less than refusing the next member and waking it again.
constexpr Duration kBindingPatience = 300ms;
// Fewer than the webhook has workers. Each binding may occupy one in another replica, and the rest serve other pods.
constexpr std::size_t kMostBacklog = 48;
// For the workload of a pod that has no group yet. The scheduler waits 5 s.
constexpr Duration kTimeForLookUps = 3s;

struct Explained {
  Filtered filtered;
  std::vector<PodPlacement::Obstacle> obstacles;  // in step with the refusals
};

Explained Explain(const PodPlacement& placement, std::span<const rules::NodeId> candidates) {
  Filtered filtered{std::vector(candidates.size(), Filtered::kPasses)};
  std::vector<PodPlacement::Obstacle> obstacles;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const auto obstacle = placement.Check(candidates[i]);
    if (!obstacle) continue;
    filtered.outcomes[i] = static_cast<int>(std::ranges::find(obstacles, *obstacle) - obstacles.begin());
    if (filtered.outcomes[i] < std::ssize(obstacles)) continue;
    obstacles.push_back(*obstacle);
    filtered.refusals.push_back(placement.Explain(*obstacle));
  }
  return {std::move(filtered), std::move(obstacles)};
}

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

void Placer::AwaitSiblings(const kube::Pod& pod, const std::set<std::string>& groups) {
  const rules::VolumeAffinities affinity_of = view_.VolumesIn(pod.ns);
  const auto pins = [&](const std::string& claim) {
    return !affinity_of(claim).value_or(kube::NodeSelector()).terms.empty();
  };
  // A large group has room for many at once, and to wait for each would tie its pace to the API server's.
  std::size_t may_be_unseen = SIZE_MAX;
  for (const std::string& key : groups) {
    const api::GroupPtr group = view_.Cached().groups.Get(key);
    may_be_unseen = std::min<std::size_t>(may_be_unseen, group ? group->status.max_per_domain / 4 : 0);
  }
  while (true) {
    const std::uint64_t revision = view_.Revision();
    std::vector<MonoTime> unseen;
    for (const OfferPtr& offer : offers_.OfSiblings(groups, pod.uid)) {
      if (offer->shortlisted || MonoNow() >= offer->made + kBindingPatience) continue;
      const kube::PodPtr cached = view_.Cached().pods.Get(offer->pod->ns, offer->pod->name);
      const bool shown = cached && cached->uid == offer->pod->uid && !cached->AwaitsNode();
      if (!shown && std::ranges::none_of(offer->pod->claims, pins)) unseen.push_back(offer->made);
    }
    if (unseen.size() <= may_be_unseen) return;
    const MonoTime began = MonoNow();
    view_.AwaitRevisionAfter(revision, std::ranges::min(unseen) + kBindingPatience);
    wait_budget_.Spend(began, MonoNow());
  }
}

// The scheduler would otherwise go on until its bindings timed out in the webhook's queue.
void Placer::AwaitBacklog(MonoTime deadline) const {
  while (MonoNow() < deadline) {
    const std::uint64_t revision = view_.Revision();
    if (offers_.Backlog(MonoNow()) < kMostBacklog) return;
    view_.AwaitRevisionAfter(revision, deadline);
  }
}

// Brings the view as close to the truth about the pod's siblings as is needed and cheap.
Status Placer::Prepare(const kube::Pod& pod, const std::set<std::string>& groups) {
  if (Status health = view_.Cached().Health(); !health) return health;
  AwaitBacklog(MonoNow() + kBindingPatience);
  AwaitSiblings(pod, groups);
  std::vector<OfferPtr> expired = offers_.OfSiblings(groups, pod.uid);
  std::erase_if(expired, [now = MonoNow()](const OfferPtr& offer) { return !offer->Expired(now); });
  MonoTime since;
  for (const OfferPtr& offer : expired) since = std::max(since, offer->made + Offer::kLifetime);
  if (Status caught_up = catch_up_.Await(groups, since); !caught_up) return caught_up;
  for (const OfferPtr& offer : expired) {
    if (offers_.Of(offer->pod->uid) == offer) offers_.Remove(offer->pod->uid);
  }
  return {};
}

Result<Filtered> Placer::Filter(const NodesRequest& request) {
  const kube::PodPtr& pod = request.pod;
  const auto cannot_check = [](const Status& why) { return why.error().Within("Ballast cannot check quorum now"); };
  const auto all_pass = [&] { return Filtered{std::vector(request.names.size(), Filtered::kPasses)}; };
  if (!view_.Cached().Loaded()) return cannot_check(Error{"it has not read the cluster yet"});
  const kube::Client api = api_.Until(MonoNow() + kTimeForLookUps);
  std::set<std::string> groups = view_.GroupKeysOf(*pod);
  if (groups.empty()) {
    // Outside the lock, so that a pod of no group and a member never wait for each other.
    const auto placement = PodPlacement::Of(view_, api, pod, {}, TopologyFor(request));
    if (!placement) return cannot_check(placement);
    if (placement->Groups().empty()) return all_pass();
    groups = view_.GroupKeysOf(*pod);
    if (groups.empty()) {
      const Lock lock(deciding_);
      return Decide(request, *placement);
    }
  }
  const Status prepared = Prepare(*pod, groups);

  const Lock lock(deciding_);
  const auto placement = PodPlacement::Of(view_, api, pod, offers_.OfSiblings(groups, pod->uid), TopologyFor(request));
  if (!placement) return cannot_check(placement);
  if (placement->Groups().empty()) return all_pass();
  if (!prepared && placement->Enforced()) {
    const Error error = cannot_check(prepared);
    reporter_.Refused(Action::kPlacement, placement->Groups()[0].Key(), *pod,
                      {rules::Reason::kStateUnknown, error.message});
    return error;
  }
  return Decide(request, *placement);
}

Filtered Placer::Decide(const NodesRequest& request, const PodPlacement& placement) {
  const std::vector<rules::NodeId> candidates = placement.Nodes()->FindAll(request.names);
  ReportWarnings(*request.pod, placement, candidates);
  std::vector<std::size_t> passing;
  passing.reserve(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (!placement.Check(candidates[i])) passing.push_back(i);
  }
  if (passing.empty() && !candidates.empty()) return Refuse(request.pod, placement, candidates);

  // The scheduler pays to decode each reason, and shows them only when nothing passes.
  const bool in_gang = request.PodIsInGang() && !passing.empty();
  // No sibling of a gang is bound before all have nodes, so each gets one node, and leaves the rest to the others.
  const std::size_t shortlist = in_gang ? 1 : ShortlistSize(placement, passing.size());
  Filtered filtered = shortlist > 0 ? Filtered{std::vector(candidates.size(), Filtered::kLeftOut)}
                                    : Explain(placement, candidates).filtered;
  Offer offer{.pod = request.pod,
              .topology = placement.Nodes(),
              .made = MonoNow(),
              .shortlisted = in_gang || (shortlist > 0 && !request.PodHasPreferences())};
  if (offer.shortlisted) Shorten(request, placement, candidates, shortlist, passing);
  for (const std::size_t i : passing) {
    filtered.outcomes[i] = Filtered::kPasses;
    if (candidates[i] != rules::kNoNode) offer.nodes.push_back(candidates[i]);
  }
  for (const rules::Group& group : placement.Groups()) offer.groups.push_back(group.Key());
  offers_.Add(std::move(offer));
  waker_.Forget(*request.pod);
  return filtered;
}

Filtered Placer::Refuse(const kube::PodPtr& pod, const PodPlacement& placement,
                        std::span<const rules::NodeId> candidates) {
  const Explained explained = Explain(placement, candidates);
  const std::vector<rules::Refusal>& refusals = explained.filtered.refusals;
  const auto because = [&](rules::Reason reason) {
    return std::ranges::find(refusals, reason, &rules::Refusal::reason);
  };
  offers_.Remove(pod->uid);
  waker_.Refused(pod, placement, because(rules::Reason::kNodeUnknown) != refusals.end());
  // A sibling in flight is the likeliest obstacle to go, so it is the one to report.
  const std::size_t main = (because(rules::Reason::kSiblingInFlight) - refusals.begin()) % refusals.size();
  reporter_.Refused(Action::kPlacement, placement.Groups()[explained.obstacles[main].group].Key(), *pod,
                    refusals[main]);
  return explained.filtered;
}

// Zero for no shortlist.
std::size_t Placer::ShortlistSize(const PodPlacement& placement, std::size_t passing) const {
  if (shortlist_ == 0 || passing == 0 || placement.Warns()) return 0;
  // The scheduler pays to decode, score and send back each node that passes.
  if (passing > 2 * shortlist_) return shortlist_;
  // With a share of the nodes each, siblings need not wait to see where this one goes.
  const std::vector<rules::Member>& members = placement.Groups().front().members;
  const auto unplaced = [](const rules::Member& member) { return member.pod && member.pod->AwaitsNode(); };
  if (!wait_budget_.Spent(MonoNow()) || std::ranges::count_if(members, unplaced) < 2) return 0;
  return std::clamp<std::size_t>(passing / members.size(), 1, shortlist_);
}

// Our scores outweigh the scheduler's own, so it would choose among our best anyway.
void Placer::Shorten(const NodesRequest& request, const PodPlacement& placement,
                     std::span<const rules::NodeId> candidates, std::size_t size, std::vector<std::size_t>& passing) {
  std::vector<rules::NodeId> legal(passing.size());
  std::ranges::transform(passing, legal.begin(), [&](std::size_t i) { return candidates[i]; });
  const std::size_t turn = TextHash()(request.pod->uid) + ++turn_ * size;
  const NodeUsage::Percentages fullness = usage_.Of(placement.Nodes());
  std::vector<std::size_t> best = rules::Shortlist(
      placement.Placements().front(), legal, primaries_.Around(placement.Groups().front()), {size, turn, *fullness});
  for (std::size_t& i : best) i = passing[i];
  passing = std::move(best);
}

void Placer::ReportWarnings(const kube::Pod& pod, const PodPlacement& placement,
                            std::span<const rules::NodeId> candidates) const {
  std::optional<PodPlacement::Obstacle> obstacle;
  for (const rules::NodeId node : candidates) {
    obstacle = placement.Check(node, true);
    if (!obstacle) return;
  }
  if (obstacle)
    reporter_.Refused(Action::kPlacement, placement.Groups()[obstacle->group].Key(), pod, placement.Explain(*obstacle),
                      false);
}

std::vector<int> Placer::Prioritize(const NodesRequest& request) const {
  if (!view_.Cached().Loaded()) return {};
  const auto placement =
      PodPlacement::Of(view_, api_.Until(MonoNow() + kTimeForLookUps), request.pod, {}, TopologyFor(request));
  if (!placement || placement->Groups().empty()) return {};

  const std::vector<rules::NodeId> candidates = placement->Nodes()->FindAll(request.names);
  std::vector<rules::NodeId> nodes = candidates;
  std::erase(nodes, rules::kNoNode);
  // Of overlapping groups, the first by name has the say.
  const std::vector<int> known =
      rules::Score(placement->Placements().front(), nodes, primaries_.Around(placement->Groups().front()));
  std::vector<int> scores(request.names.size());
  for (std::size_t i = 0, next = 0; i < scores.size(); ++i) {
    if (candidates[i] != rules::kNoNode) scores[i] = known[next++];
  }
  return scores;
}

}  // namespace ballast::extender
