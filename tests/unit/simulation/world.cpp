#include "tests/unit/simulation/world.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/groups/derive.h"
#include "common/profiles/readings.h"
#include "tests/lab/service.h"

namespace ballast::simulation {
namespace {

using Owner = TruePod::Owner;
using Process = TruePod::Process;

constexpr const char* kClassName = "class";
constexpr const char* kListingProfile = "listing";

profiles::Profile ListingProfile(Sabotage sabotage) {
  const auto describe = [sabotage](const profiles::Facts& facts, rules::Reading& group) {
    profiles::DescribeByMemberList(facts, group);
    if (sabotage == Sabotage::kNoDesiredSize && group.actual_voters) group.desired_voters.reset();
  };
  // The ledger supplies the reports. This only shows that the profile wants them.
  const auto ask = [](const profiles::Facts&, const profiles::Members&) { return profiles::Report(); };
  return {kListingProfile, {}, {.ask = ask, .describe = describe}};
}

}  // namespace

World::World(Trial& trial)
    : trial_(trial),
      traces_(lab::Setting("BALLAST_TRACE", 0) != 0),
      registry_({ListingProfile(trial.sabotage)}),
      replicas_(trial.dice.OneIn(2) ? kFewestMembers : kMostMembers),
      warns_(trial.scenario.class_edits && trial.dice.OneIn(2)) {
  const Scenario& scenario = trial.scenario;
  store_.Put(kSetWatch, SetOf(replicas_));
  PutClass();
  if (!scenario.late_group) MakeGroup();
  if (scenario.overlap) PutWritten(kSecondGroup, {.quorum = {.max_unavailable = 1, .deletes = api::Deletes::kRefuse}});
  // The other runs start by placing every member at once.
  if (!scenario.late_group && trial.dice.OneIn(2)) return;
  for (int ordinal = 0; ordinal < replicas_; ++ordinal) {
    TruePod pod = NewPod(MemberName(ordinal), Owner::kStatefulSet);
    pod.node = {static_cast<char>('a' + ordinal), '1'};
    if (scenario.operations && ordinal > 0 && ordinal <= replicas_ / 2) pod.node = "a2";
    pod.process = Process::kServing;
    listed_.insert(pod.name);
    Publish(std::move(pod));
  }
}

kube::StatefulSet World::SetOf(int replicas) const {
  kube::StatefulSet set{{kNamespace, kApplication, "set"}, replicas};
  set.update_revision = std::to_string(revision_);
  set.on_delete = trial_.scenario.operations;
  set.pod_labels = {{"app", kApplication}};
  set.selector = kube::LabelSelector::Equals(set.pod_labels);
  if (!trial_.scenario.written) set.annotations.Set(api::kClassKey, kClassName);
  if (trial_.scenario.lists_members) set.annotations.Set(api::kProfileAnnotation, kListingProfile);
  return set;
}

void World::PutClass() {
  api::SchedulingClass wanted{{.name = kClassName}};
  const kube::Requirement zones{std::string(kube::kZoneLabel), kube::Requirement::Operator::kIn, {"a", "d"}};
  wanted.primary = api::PrimaryPolicy{
      {.required = {{{.labels = {zones}}}}}, "", {.enabled = true, .observation_window = 1s, .cooldown = 2s}};
  wanted.quorum.topology_keys = {std::string(kube::kHostnameLabel), std::string(kube::kZoneLabel)};
  wanted.quorum.enforcement = warns_ ? api::Enforcement::kWarn : api::Enforcement::kEnforce;
  wanted.quorum.deletes = api::Deletes::kRefuse;
  if (trial_.scenario.operations) {
    wanted.repair = api::RepairPolicy{true, 1s};
    wanted.rollout = {true};
    const kube::Requirement open{
        std::string(kube::kZoneLabel), kube::Requirement::Operator::kNotIn, {{excluded_zone_}}};
    wanted.node_selectors = {{{{.labels = {open}}}}};
  }
  Trace("the class {}", warns_ ? "warns" : "enforces");
  store_.Put(kClassWatch, std::move(wanted));
  NoteProtection();
}

// A written selector means what it says, so its author leaves the Deployment out. The Job's pod still matches.
void World::PutWritten(const std::string& name, api::GroupSpec spec) {
  spec.selector = kube::LabelSelector::Equals({{"app", kApplication}});
  spec.selector->requirements.push_back({"component", kube::Requirement::Operator::kDoesNotExist});
  store_.Put(kGroupWatch, api::ReplicaGroup{{kNamespace, name}, std::move(spec)});
}

void World::MakeGroup() {
  if (Group()) return;
  Trace("the group is made");
  const auto primary = kube::LabelSelector::Equals({{"role", "primary"}});
  if (trial_.scenario.written) {
    PutWritten(kApplication, {.class_name = kClassName,
                              .profile = trial_.scenario.lists_members ? kListingProfile : "generic",
                              .primary_selector = primary});
  } else {
    api::ReplicaGroup group = groups::DeriveGroups(live_, {live_.Set(kNamespace, kApplication)}).at(0).wanted;
    group.spec.primary_selector = primary;
    if (trial_.sabotage == Sabotage::kNoOwnership) group.annotations = {};
    store_.Put(kGroupWatch, std::move(group));
  }
  NoteProtection();
}

// A StatefulSet that names a class is protected even before its group is made.
void World::NoteProtection() {
  if (warns_ || (trial_.scenario.written && !Group())) {
    protected_since_.reset();
  } else if (!protected_since_) {
    protected_since_ = elapsed;
  }
}

bool World::WriteGroup(const api::ReplicaGroup& read, const std::function<void(api::ReplicaGroup&)>& change) {
  api::ReplicaGroup group = *live_.Group(read.ns, read.name);
  if (read.resource_version != group.resource_version && trial_.sabotage != Sabotage::kNoCompareAndSwap) return false;
  change(group);
  std::string held;
  for (const api::Hold& hold : group.holds) held += " " + hold.pod;
  Trace("group {} is written, with holds for:{}", group.name, held);
  store_.Put(kGroupWatch, std::move(group));
  return true;
}

profiles::ReportPtr World::Probe(const std::vector<kube::PodPtr>& pods) const {
  profiles::Report report{.heard = true, .answered_as = kListingProfile};
  report.member_list.emplace();
  for (const std::string& name : listed_) report.member_list->push_back({name, name});
  for (const kube::PodPtr& asked : pods) {
    const TruePod* pod = Living(*asked);
    report.members[asked->uid] = pod != nullptr && pod->Member() && pod->process == Process::kServing
                                     ? profiles::MemberReport{.id = pod->name, .leads = pod->primary}
                                     : profiles::MemberReport{.problem = "does not answer"};
  }
  return std::make_shared<const profiles::Report>(std::move(report));
}

const TruePod* World::Living(const kube::Object& pod) const {
  const auto found = pods_.find(pod.name);
  return found != pods_.end() && found->second.uid == pod.uid && !found->second.deleting ? &found->second : nullptr;
}

Truth World::Now() const {
  return {elapsed, replicas_, std::max(replicas_, static_cast<int>(listed_.size())) / 2 + 1, upsets_, blips_};
}

int World::LeastNeededSince(Duration moment) const {
  int least = Now().needed;
  for (const auto& [needed, last] : last_needed_) {
    if (last >= moment) least = std::min(least, needed);
  }
  return least;
}

std::string World::Primary() const {
  for (const auto& [name, pod] : pods_) {
    if (pod.primary) return name;
  }
  return "";
}

const TruePod* World::Unwanted() const {
  const TruePod* outdated = nullptr;
  // Like the real one, a rollout goes from the highest ordinal down, and waits for each pod that it has replaced.
  for (int ordinal = 0; ordinal < kMostMembers; ++ordinal) {
    const auto found = pods_.find(MemberName(ordinal));
    const TruePod* pod = found == pods_.end() || found->second.deleting ? nullptr : &found->second;
    if (ordinal >= replicas_) {
      if (pod != nullptr) return pod;
    } else if (pod != nullptr && pod->revision != revision_) {
      outdated = pod;
    } else if (pod == nullptr || !pod->Ready()) {
      outdated = nullptr;
    }
  }
  return trial_.scenario.operations ? nullptr : outdated;
}

bool World::Whole() const {
  return Unwanted() == nullptr && replicas_ == std::ranges::count_if(pods_, [this](const auto& entry) {
                                    const TruePod& pod = entry.second;
                                    return pod.voting_since && pod.ready_since && pod.revision == revision_;
                                  });
}

bool World::WellPlaced() const {
  std::map<char, int> zones;
  return std::ranges::none_of(pods_, [&](const auto& entry) {
    const TruePod& pod = entry.second;
    return pod.Member() && (pod.node[0] == excluded_zone_ || ++zones[pod.node[0]] > (replicas_ - 1) / 2);
  });
}

TruePod World::NewPod(const std::string& name, Owner owner) const {
  TruePod pod{name, std::to_string(store_.Latest()[kPodWatch]), owner};
  pod.revision = revision_;
  if (pod.Member() && trial_.scenario.sidecars) pod.sidecar_runs = true;
  return pod;
}

void World::Publish(TruePod pod) {
  const auto track = [&](std::optional<Duration>& since, bool holds) {
    since = holds && pod.Member() && !pod.deleting ? std::optional(since.value_or(elapsed)) : std::nullopt;
  };
  track(pod.voting_since, pod.process == Process::kServing && listed_.contains(pod.name));
  track(pod.ready_since, pod.Ready());
  track(pod.wanted_since, pod.Ordinal() < replicas_);
  Trace("{} ({}) on '{}': voting {}, Ready {}, deleting {}", pod.name, pod.uid, pod.node, pod.voting_since.has_value(),
        pod.Ready(), pod.deleting);
  kube::Pod seen = pod.AsSeen();
  if (trial_.sabotage == Sabotage::kAnyContainerStops && pod.sidecar_runs == false) seen.stopped = true;
  store_.Put(kPodWatch, std::move(seen));
  pods_[pod.name] = pod;
}

void World::Remove(const std::string& name) {
  Trace("{} is gone", name);
  store_.Erase(kPodWatch, name);
  pods_.erase(name);
}

void World::Pass(Duration time) {
  last_needed_[Now().needed] = elapsed;
  elapsed += time;
}

void World::Bind(const std::string& name, const std::string& node) {
  TruePod pod = pods_.at(name);
  pod.node = node;
  Publish(std::move(pod));
}

void World::Delete(const std::string& name, bool answered_for) {
  TruePod pod = pods_.at(name);
  if (!answered_for && pod.wanted_since && (pod.voting_since || pod.ready_since)) ++upsets_;
  pod.deleting = true;
  if (trial_.scenario.shrinks && listed_.erase(name) > 0) struck_off_ = true;
  Publish(std::move(pod));
}

void World::SetPrimary(const std::string& name) {
  for (const std::string& each : {Primary(), name}) {
    if (each.empty()) continue;
    TruePod pod = pods_.at(each);
    pod.primary = each == name;
    Publish(std::move(pod));
  }
}

void World::Reconcile() {
  if (trial_.scenario.foreign_pods && trial_.dice.OneIn(5)) return ReconcileForeign();
  ReconcileMember(static_cast<int>(trial_.dice.Below(kMostMembers)));
}

void World::ReconcileMember(int ordinal) {
  const std::string name = MemberName(ordinal);
  const bool wanted = ordinal < replicas_;
  const auto found = pods_.find(name);
  if (found == pods_.end()) {
    if (!wanted) listed_.erase(name);
    if (wanted && !trial_.scenario.lists_members) listed_.insert(name);
    if (wanted) Publish(NewPod(name, Owner::kStatefulSet));
  } else if (found->second.deleting) {
    if (!trial_.scenario.lists_members) listed_.erase(name);
    Remove(name);
  } else if (wanted && !found->second.node.empty()) {
    Heal(found->second);
  }
}

void World::Heal(TruePod pod) {
  if (pod.process != Process::kServing) {
    pod.process = Process::kServing;
  } else if (!listed_.contains(pod.name)) {
    if (struck_off_ && !calm_ && !trial_.dice.OneIn(8)) return;
    listed_.insert(pod.name);
  } else if (pod.sidecar_runs == false) {
    if (!calm_ && !trial_.dice.OneIn(3)) return;
    pod.sidecar_runs = true;
  } else {
    if (const std::string primary = Primary(); primary.empty() || !pods_.at(primary).voting_since) SetPrimary(pod.name);
    return;
  }
  Publish(std::move(pod));
}

// Another scheduler places these, wherever it likes.
void World::ReconcileForeign() {
  const std::size_t index = trial_.dice.Below(3);
  const std::string name = index == 0 ? "backup" : "proxy-" + std::to_string(index);
  if (const auto found = pods_.find(name); found != pods_.end()) {
    if (found->second.deleting) Remove(name);
    return;
  }
  TruePod pod = NewPod(name, index == 0 ? Owner::kJob : Owner::kDeployment);
  pod.node = trial_.dice.Pick(store_.Nodes()->Nodes())->name;
  pod.process = Process::kServing;
  Publish(std::move(pod));
}

void World::Crash() {
  if (pods_.empty()) return;
  TruePod pod = trial_.dice.Pick(pods_).second;
  if (!pod.Member() || pod.deleting || pod.process != Process::kServing) return;
  // Only a probe can show a hang, so nothing is promised about one in an application that has none.
  constexpr std::array kFailures{Process::kDown, Process::kStarting, Process::kHung};
  pod.process = kFailures.at(trial_.dice.Below(trial_.scenario.lists_members ? 3 : 2));
  ++upsets_;
  Publish(std::move(pod));
}

void World::CrashSidecar() {
  if (pods_.empty()) return;
  TruePod pod = trial_.dice.Pick(pods_).second;
  if (pod.sidecar_runs != true || pod.node.empty()) return;
  pod.sidecar_runs = false;
  ++blips_;
  Publish(std::move(pod));
}

void World::Scale(int replicas) {
  Trace("the StatefulSet is scaled from {} to {}", replicas_, replicas);
  upsets_ += std::max(0, replicas - replicas_);
  replicas_ = replicas;
  for (auto& [name, pod] : pods_) {
    const bool wanted = pod.Member() && !pod.deleting && pod.Ordinal() < replicas_;
    pod.wanted_since = wanted ? std::optional(pod.wanted_since.value_or(elapsed)) : std::nullopt;
  }
  store_.Put(kSetWatch, SetOf(replicas_));
}

void World::EditTemplate() {
  if (!trial_.scenario.rollouts) return;
  ++revision_;
  store_.Put(kSetWatch, SetOf(replicas_));
}

void World::EditClass() {
  if (!trial_.scenario.class_edits) return;
  warns_ = !warns_;
  PutClass();
}

void World::ExcludeZone() {
  constexpr std::string_view kZones = "bcez";
  excluded_zone_ = trial_.dice.Pick(kZones);
  Trace("zone {} is excluded", excluded_zone_);
  PutClass();
}

void World::Calm() {
  calm_ = true;
  MakeGroup();
  if (warns_) EditClass();
}

}  // namespace ballast::simulation
