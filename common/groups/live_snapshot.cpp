#include "common/groups/live_snapshot.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/api/names.h"

namespace ballast::groups {
namespace {

// Up to this many, listing a namespace's objects costs no more than asking for two of them.
constexpr std::size_t kFew = 16;
// The API server scans about this many objects in the time of one call.
constexpr std::size_t kScannedPerCall = 16;

bool ShowsHealth(const profiles::Registry& registry, const kube::Resource& kind) {
  return kind == kube::kPods || kind == kube::kNodes || registry.ProfileOf(kind) != nullptr;
}

bool StaysCached(const kube::Resource& kind) {
  return kind == kube::kBudgets || kind == kube::kClaims || kind == kube::kVolumes;
}

}  // namespace

Status LiveSnapshot::Settle(const std::function<void()>& gather) {
  while (true) {
    wanted_.clear();
    gather();
    if (wanted_.empty()) return {};
    const std::vector<Query> queries = NextRound();
    auto answers = reader_.Read(queries);
    if (!answers) return answers;
    for (std::size_t i = 0; i < queries.size(); ++i) Remember(queries[i], std::move((*answers)[i]));
  }
}

// Turns what was asked for into as few calls as will answer it.
std::vector<Query> LiveSnapshot::NextRound() {
  if (std::ranges::any_of(wanted_, [](const auto& entry) { return entry.second.kind == kube::kReplicaGroups; })) {
    std::erase_if(wanted_, [this](const auto& entry) { return ShowsHealth(Profiles(), entry.second.kind); });
    for (auto& [key, answer] : answers_) answer.current = answer.current && !ShowsHealth(Profiles(), key.first);
    nodes_listed_ = false;
  }

  std::vector<Query> queries;
  std::map<std::string, std::size_t> sets_in;
  std::size_t nodes = 0;
  for (const auto& [key, query] : wanted_) {
    if (query.kind == kube::kNodes) ++nodes;
    if (query.name.empty()) queries.push_back(query);
    if (query.kind == kube::kStatefulSets && ++sets_in[query.ns] == kFew) queries.push_back({query.kind, query.ns});
  }
  const std::size_t lists = queries.size();
  const bool list_nodes = !nodes_listed_ && !IsCrowded(kube::kNodes, "", nodes);
  kube::Requirement hosts{std::string(kube::kHostnameLabel), kube::Requirement::Operator::kIn};
  for (const auto& [key, query] : wanted_) {
    if (query.name.empty()) continue;
    // A list that was meant to bring an object may not. It is then asked for by name in the next round.
    const kube::ObjectPtr guess = under_.Get(query.kind, query.ns, query.name);
    const auto brings_it = [&, &asked = query](const Query& list) {
      return list.kind == asked.kind && list.ns == asked.ns && !list.may_lag &&
             (list.selector.requirements.empty() || (guess && list.selector.Matches(guess->labels)));
    };
    if (query.kind == kube::kNodes && guess && guess->labels.Has(hosts.key) && list_nodes) {
      hosts.values.emplace_back(guess->labels.Get(hosts.key));
    } else if (std::ranges::none_of(std::span(queries).first(lists), brings_it)) {
      queries.push_back(query);
    }
  }
  if (!hosts.values.empty()) {
    queries.push_back({kube::kNodes, "", "", {{std::move(hosts)}}});
    nodes_listed_ = true;
  }
  return queries;
}

void LiveSnapshot::Remember(const Query& query, Objects objects) {
  for (const kube::ObjectPtr& object : query.may_lag ? Objects() : objects) {
    // The first reading stands, so that an object is the same wherever it is seen.
    const auto [entry, added] = answers_.try_emplace({query.kind, object->Key()}, Answer{{object}});
    if (!entry->second.current) entry->second = {{object}};
  }
  if (query.name.empty()) {
    answers_[{query.kind, query.Key()}] = {std::move(objects)};
  } else if (objects.empty()) {
    answers_[{query.kind, kube::Key(query.ns, query.name)}] = {};
  }
}

const LiveSnapshot::Answer* LiveSnapshot::Known(const kube::Resource& kind, const std::string& key) const {
  const auto found = answers_.find({kind, key});
  return found == answers_.end() ? nullptr : &found->second;
}

// Null, or an answer that is out of date, means that the query has been noted.
const Objects* LiveSnapshot::Listed(const Query& query) const {
  std::string key = query.Key();
  const Answer* answer = Known(query.kind, key);
  if (answer == nullptr || !answer->current) wanted_.try_emplace(std::move(key), query);
  return answer == nullptr ? nullptr : &answer->objects;
}

std::size_t LiveSnapshot::CachedCount(const kube::Resource& kind, const std::string& ns) const {
  const auto [entry, added] = counts_.try_emplace({kind, ns});
  if (added) entry->second = kind == kube::kNodes ? under_.Nodes()->Nodes().size() : under_.List(kind, ns).size();
  return entry->second;
}

bool LiveSnapshot::HasFew(const kube::Resource& kind, const std::string& ns) const {
  return CachedCount(kind, ns) <= kFew;
}

bool LiveSnapshot::ListsGroups(const std::string& ns) const {
  return unseen_ == UnseenGroups::kSought && HasFew(kube::kReplicaGroups, ns);
}

// Whether it is cheaper to ask for this many by name than to list them.
bool LiveSnapshot::IsCrowded(const kube::Resource& kind, const std::string& ns, std::size_t wanted) const {
  return wanted > 0 && wanted <= kFew && CachedCount(kind, ns) > wanted * kScannedPerCall;
}

// Lists of StatefulSets and groups serve only to find what joins. One that joins unseen is as if it had come a moment
// later, unless the cache is behind on a StatefulSet that this request is about.
bool LiveSnapshot::SetsAreAsCached() const {
  return std::ranges::all_of(answers_, [this](const auto& entry) {
    if (entry.first.first != kube::kStatefulSets || entry.second.objects.size() != 1) return true;
    const kube::Object& live = *entry.second.objects.front();
    const kube::ObjectPtr cached = under_.Get(kube::kStatefulSets, live.ns, live.name);
    return cached && cached->uid == live.uid && cached->generation == live.generation &&
           cached->annotations == live.annotations;
  });
}

kube::ObjectPtr LiveSnapshot::Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const {
  if (name.empty()) return nullptr;
  if (StaysCached(kind) || !under_.Serves(kind)) return under_.Get(kind, ns, name);
  const Answer* answer = Known(kind, kube::Key(ns, name));
  if (answer == nullptr || !answer->current) {
    const Query whole{kind, ns};
    if (const Answer* all = Known(kind, whole.Key()); all != nullptr && all->current) return nullptr;
    const bool listing =
        kind == kube::kReplicaGroups ? ListsGroups(ns) : kind == kube::kStatefulSets && HasFew(kind, ns);
    const Query query = listing ? whole : Query{kind, ns, name};
    wanted_.try_emplace(query.Key(), query);
  }
  if (answer == nullptr) return under_.Get(kind, ns, name);
  return answer->objects.empty() ? nullptr : answer->objects.front();
}

Objects LiveSnapshot::List(const kube::Resource& kind, const std::string& ns) const {
  // A group's own profile is read by its name. The list only recognises workloads, which can wait for the cache.
  const bool cached =
      StaysCached(kind) || kind == api::kApplicationProfiles ||
      (kind == kube::kReplicaGroups && unseen_ == UnseenGroups::kIgnored) ||
      ((kind == kube::kStatefulSets || kind == kube::kReplicaGroups) && !HasFew(kind, ns) && SetsAreAsCached());
  const Objects* listed = cached ? nullptr : Listed({kind, ns});
  return listed != nullptr ? *listed : under_.List(kind, ns);
}

std::vector<api::GroupPtr> LiveSnapshot::GroupsSelecting(const std::string& ns, const kube::Labels& pod_labels) const {
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): from our own list, and not from the cache
  if (ListsGroups(ns)) return Snapshot::GroupsSelecting(ns, pod_labels);
  // Only a written group can be unforeseen. An automatic one that the cache lacks follows from its workload.
  std::set<std::string> names;
  const kube::Requirement written{std::string(api::kFoundByLabel), kube::Requirement::Operator::kDoesNotExist};
  const auto selects = [&](const api::ReplicaGroup& group) {
    return profiles::Selects(Profiles().SelectorsOf(group.spec), pod_labels);
  };
  if (const Objects* listed =
          unseen_ == UnseenGroups::kSought ? Listed({kube::kReplicaGroups, ns, "", {{written}}}) : nullptr) {
    for (const api::GroupPtr& group : Typed<api::ReplicaGroup>(*listed)) {
      if (selects(*group)) names.insert(group->name);
    }
  }
  for (const api::GroupPtr& group : under_.GroupsSelecting(ns, pod_labels)) names.insert(group->name);
  std::vector<api::GroupPtr> groups;
  for (const std::string& name : names) {
    if (api::GroupPtr group = Group(ns, name); group && selects(*group)) groups.push_back(std::move(group));
  }
  return groups;
}

std::vector<kube::PodPtr> LiveSnapshot::PodsMatching(const std::string& ns, const kube::LabelSelector& selector,
                                                     const std::vector<kube::PodPtr>& guess) const {
  const bool by_name = IsCrowded(kube::kPods, ns, guess.size());
  const Objects* listed = Listed({kube::kPods, ns, "", selector, by_name});
  if (!by_name) return listed != nullptr ? Typed<kube::Pod>(*listed) : guess;
  std::set<std::string> names;
  for (const kube::PodPtr& pod : guess) names.insert(pod->name);
  for (const kube::ObjectPtr& pod : listed != nullptr ? *listed : Objects()) names.insert(pod->name);
  std::vector<kube::PodPtr> pods;
  for (const std::string& name : names) {
    if (kube::PodPtr pod = Pod(ns, name); pod && selector.Matches(pod->labels)) pods.push_back(std::move(pod));
  }
  return pods;
}

std::vector<kube::PodPtr> LiveSnapshot::PodsSelectedBy(const api::ReplicaGroup& group) const {
  const std::vector<kube::PodPtr> guess = under_.SelectedBy(group).pods;
  std::map<std::string_view, kube::PodPtr> by_name;
  for (const kube::LabelSelector& selector : Profiles().SelectorsOf(group.spec)) {
    for (const kube::PodPtr& pod : PodsMatching(group.ns, selector, guess)) by_name.emplace(pod->name, pod);
  }
  const auto pods = std::views::values(by_name);
  return {pods.begin(), pods.end()};
}

Selected LiveSnapshot::SelectedBy(const api::ReplicaGroup& group) const {
  const std::vector<kube::LabelSelector> selectors = Profiles().SelectorsOf(group.spec);
  Selected selected{PodsSelectedBy(group)};
  std::set<std::string> sets;
  for (const kube::StatefulSetPtr& set : under_.SelectedBy(group).sets) sets.insert(set->name);
  for (const kube::PodPtr& pod : selected.pods) {
    if (pod->owner_kind == kube::kStatefulSets.kind) sets.emplace(pod->owner_name.View());
  }
  for (const std::string& name : sets) {
    if (kube::StatefulSetPtr set = Set(group.ns, name); set && profiles::Selects(selectors, set->pod_labels))
      selected.sets.push_back(std::move(set));
  }
  return selected;
}

}  // namespace ballast::groups
