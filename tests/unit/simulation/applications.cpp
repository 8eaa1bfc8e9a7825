// Applications that need more than a majority, and that Ballast cannot always see. Requests come one at a time here,
// since quorum.cpp races them. The judge is the application's own state, and never Ballast's reading of it.

#include <fmt/core.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/gate/judge.h"
#include "common/groups/assess.h"
#include "common/groups/derive.h"
#include "common/groups/gather.h"
#include "common/profiles/readings.h"
#include "common/rules/quorum/holds.h"
#include "common/rules/quorum/report.h"
#include "tests/unit/simulation/world.h"

namespace ballast::simulation {
namespace {

using rules::Departure;

struct Server {
  TruePod pod;
  bool reachable = true;
  bool objects = false;
  bool promotable = true;
  bool doomed = false;  // an approval for it has yet to take effect
  int shard = 0;

  bool Serves() const { return pod.process == TruePod::Process::kServing; }
};

class NoMembers : public profiles::Members {
  Result<http::Response> Send(const api::ReplicaGroup& /*group*/, const kube::Pod& /*pod*/,
                              profiles::Endpoint /*endpoint*/, http::Call /*call*/) const override {
    return Error{"the profile answers from the model"};
  }
};

class Application {
 public:
  Application(std::uint64_t seed, Sabotage sabotage, Coverage::Applications& coverage)
      : dice_(seed), sabotage_(sabotage), coverage_(coverage), shape_(static_cast<Shape>(dice_.Below(3))) {
    servers_.resize(shape_ == Shape::kShards ? 6 : 3 + 2 * dice_.Below(2));
    for (std::size_t i = 0; i < servers_.size(); ++i) {
      servers_[i].promotable = shape_ != Shape::kStandbys || i + 1 == servers_.size() || dice_.OneIn(3);
      servers_[i].shard = static_cast<int>(dice_.Below(2));
      Renew(i);
    }
    // Each shard has two copies or more.
    servers_[0].shard = servers_[1].shard = 0;
    servers_.back().shard = servers_[servers_.size() - 2].shard = 1;
    api::SchedulingClass refusing{{.name = "class"}};
    refusing.quorum.deletes = api::Deletes::kRefuse;
    store_.Put(kClassWatch, std::move(refusing));
    store_.Put(kSetWatch, SetOf(servers_.size()));
  }

  void Play() {
    for (std::size_t left = dice_.Below(12); left > 0; --left) Disturb();
    coverage_.adopted_in_outage += Lacks(servers_.back()) != nullptr ? 1 : 0;
    group_ = groups::DeriveGroups(view_, {view_.Set(kNamespace, kApplication)}).at(0).wanted;
    for (int step = 0; step < 40; ++step) {
      elapsed_ += std::chrono::seconds(dice_.Below(20));
      const std::size_t roll = dice_.Below(6);
      if (roll == 0) Disturb();
      if (roll == 1 || roll == 2) Renew(dice_.Below(servers_.size()));
      if (roll >= 3) Request();
    }
    for (std::size_t i = 0; i < servers_.size(); ++i) Renew(i);
    const rules::Group whole = Assess();
    if (rules::Margin(whole).MayGo() == 0) throw Violation("no member may go after the faults have stopped");
  }

 private:
  enum class Shape { kVoters, kStandbys, kShards };

  static kube::StatefulSet SetOf(std::size_t replicas) {
    kube::StatefulSet set{{kNamespace, kApplication, "set"}, static_cast<int>(replicas)};
    set.pod_labels = {{"app", kApplication}};
    set.selector = kube::LabelSelector::Equals(set.pod_labels);
    set.annotations.Set(api::kClassKey, "class");
    set.images = {"vault"};
    return set;
  }

  // A sound pod takes the place of whatever was there.
  void Renew(std::size_t index) {
    Server& server = servers_[index];
    server.pod = {.name = MemberName(static_cast<int>(index)),
                  .uid = std::to_string(++pods_),
                  .node = "a1",
                  .process = TruePod::Process::kServing,
                  .sidecar_runs = true};
    server.reachable = true;
    server.objects = server.doomed = false;
    store_.Put(kPodWatch, server.pod.AsSeen());
  }

  void Disturb() {
    Server& server = dice_.Pick(servers_);
    const std::size_t roll = dice_.Below(6);
    if (roll == 0) server.pod.process = TruePod::Process::kDown;
    if (roll == 1 || roll == 2) server.pod.process = TruePod::Process::kHung;
    if (roll == 3) server.reachable = false;
    if (roll >= 4) server.objects = shape_ == Shape::kVoters;
    if (roll == 5) server.pod.sidecar_runs = false;
    store_.Put(kPodWatch, server.pod.AsSeen());
  }

  // What the application would do without, if all that is doomed were gone; null if this server is not missed.
  const char* Lacks(const Server& missed) const {
    const auto staying = std::ranges::count_if(servers_, [&](const Server& each) {
      return each.Serves() && !each.doomed && each.promotable &&
             (shape_ != Shape::kShards || each.shard == missed.shard);
    });
    if (shape_ == Shape::kVoters) return 2 * staying > std::ssize(servers_) ? nullptr : "its quorum";
    if (staying > 0 || !missed.promotable) return nullptr;
    return shape_ == Shape::kShards ? "a shard" : "a successor";
  }

  // A hung server answers, and says that it is unwell.
  profiles::Report Answer() {
    profiles::Report report;
    if (shape_ != Shape::kVoters) report.min_healthy = {1};
    std::array<std::vector<std::string>, 2> shards;
    for (const Server& server : servers_) {
      profiles::MemberReport& member = report.members[server.pod.uid];
      shards.at(server.shard).push_back(server.pod.name);
      if (!server.reachable || server.pod.process == TruePod::Process::kDown) {
        member.Miss("does not answer");
        member.silent = sabotage_ != Sabotage::kSilenceIsDown;
        continue;
      }
      report.heard = true;
      member = {.id = server.pod.name, .electable = server.promotable};
      if (!server.Serves()) member.Blame("is sealed");
      if (server.Serves() && server.objects && (server.pod.Ready() || sabotage_ != Sabotage::kObjectionNeedsReady))
        report.needs.push_back(rules::OwnWord(server.pod.name, "a queue needs it"));
    }
    for (const std::vector<std::string>& names : shards) {
      const int size = static_cast<int>(names.size());
      if (shape_ == Shape::kShards)
        report.needs.push_back({rules::Need::Kind::kShard, names[0], names, size, size - 1});
    }
    seen_healthy_ = seen_healthy_ || 2 * std::ranges::count_if(servers_, &Server::Serves) > std::ssize(servers_);
    if (sabotage_ == Sabotage::kTrustWaitsForHealth && !seen_healthy_) report.heard = false;
    if (!report.heard) report.unknown = "nobody answers";
    return report;
  }

  profiles::Facts Facts() const { return groups::FactsOf(view_, std::make_shared<const api::ReplicaGroup>(group_)); }

  // As an approval does. The extender may have restarted, and then only the status remembers.
  rules::Group Assess() {
    profiles::Facts facts = Facts();
    if (!dice_.OneIn(8)) facts.report = report_;
    facts.report = report_ = profiles::AskMembers(facts, NoMembers());
    rules::Group group = groups::Assess(facts);
    group_.holds = group.holds = rules::OutstandingHolds(group);
    Record(group);
    return group;
  }

  // Through JSON, as the plugin gets it.
  void Record(const rules::Group& group) {
    const rules::VolumeAffinities volumes = view_.VolumesIn(kNamespace);
    const api::StatusChange change{rules::Summarise(*store_.Nodes(), group, volumes), std::nullopt,
                                   rules::QuorumConditions(*store_.Nodes(), group, volumes, {})};
    const api::ReplicaGroup stored =
        api::ParseReplicaGroup(JsonDocument::Parse(api::StatusPatch(group_, change))->Root());
    group_.status = stored.status;
    group_.conditions = stored.conditions;
  }

  void Request() {
    gate::Disruption disruption{static_cast<Departure>(dice_.Below(4))};
    std::set<std::size_t> victims{dice_.Below(servers_.size())};
    if (disruption.kind == Departure::kPreemption) victims.insert(dice_.Below(servers_.size()));
    if (disruption.kind == Departure::kScaleDown) {
      const std::size_t replicas = std::max<std::size_t>(1, *victims.begin());
      disruption.scaled = std::make_shared<const kube::StatefulSet>(SetOf(replicas));
      victims.clear();
      for (std::size_t i = replicas; i < servers_.size(); ++i) victims.insert(i);
    }
    for (const std::size_t i : victims) disruption.pods.push_back({kNamespace, servers_[i].pod.name});

    std::array extender{Assess()};
    std::array plugin{groups::AssessStored(Facts())};
    if (sabotage_ == Sabotage::kScaleDownsKeepOnlyQuorum && disruption.scaled) extender[0].needs.clear();
    const std::optional<rules::Reason> reason = Ask(disruption, extender);
    if (sabotage_ == Sabotage::kNone && Ask(disruption, plugin) != reason)
      throw Violation("the plugin and the extender disagree");
    coverage_.unreachable += servers_[*victims.begin()].reachable ? 0 : 1;
    if (reason) return NoteRefusal(*reason);
    group_.holds = extender[0].holds;
    for (api::Hold& hold : group_.holds) hold.expires = WallTime::max();
    // Until some member has answered, only readiness is promised.
    Approve(disruption.kind, victims,
            extender[0].GoesByGuess() && std::ranges::none_of(servers_, [](const Server& each) {
              return each.reachable && each.pod.process != TruePod::Process::kDown;
            }));
  }

  std::optional<rules::Reason> Ask(const gate::Disruption& disruption, std::span<rules::Group> groups) const {
    const gate::Verdict verdict = gate::Judge(disruption, groups, {}, view_.Now());
    return verdict.Standing() != nullptr ? std::optional(verdict.Standing()->refusal.reason) : std::nullopt;
  }

  void NoteRefusal(rules::Reason reason) {
    using enum rules::Reason;
    constexpr std::array kCounted{kApplicationObjects, kShardWouldBeLost, kNoSuccessor, kQuorumWouldBeLost};
    for (std::size_t i = 0; i < kCounted.size(); ++i) coverage_.refused.at(i) += kCounted.at(i) == reason ? 1 : 0;
  }

  void Approve(Departure departure, const std::set<std::size_t>& victims, bool unheard) {
    const bool deletes = departure == Departure::kDelete || departure == Departure::kScaleDown;
    std::vector<const Server*> lost;
    for (const std::size_t i : victims) {
      Server& victim = servers_[i];
      if (victim.Serves() && victim.objects && victim.reachable) throw Violation("a member that objects was released");
      // A pod that is not Ready may always be deleted, unless it objects.
      if (victim.Serves() && !victim.doomed && (victim.pod.Ready() || !deletes) && !unheard) lost.push_back(&victim);
      victim.doomed = true;
    }
    ++coverage_.approved;
    for (const Server* victim : lost) {
      if (const char* lack = Lacks(*victim))
        throw Violation(fmt::format("an approval leaves the application without {}", lack));
    }
  }

  Dice dice_;
  const Sabotage sabotage_;
  Coverage::Applications& coverage_;
  const Shape shape_;
  // It has the name of a profile that the catalogue recognises, so that it starts as a guess.
  const profiles::Registry registry_{
      {{"vault",
        {.ways = {{{"vault"}}}},
        {.ask = [this](const auto&, const auto&) { return Answer(); }, .describe = profiles::DescribeByAnswers}}}};
  Store store_;
  Duration elapsed_{};
  const StoreView view_{registry_, store_, store_.Latest(), elapsed_};
  std::vector<Server> servers_;
  api::ReplicaGroup group_;
  profiles::ReportPtr report_;
  int pods_ = 0;
  bool seen_healthy_ = false;
};

}  // namespace

void SimulateApplications(std::uint64_t seed, Sabotage sabotage, Coverage& coverage) {
  Application(seed, sabotage, coverage.applications).Play();
}

}  // namespace ballast::simulation
