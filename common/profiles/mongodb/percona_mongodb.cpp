// Percona's operator for MongoDB, with a group for each replica set. A switchover raises one member's priority, and
// lowers it again afterwards: left in place, it would make MongoDB fail back outside any window or cooldown.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/profiles/built_in.h"
#include "common/profiles/mongodb/mongodb.h"
#include "common/profiles/readings.h"

namespace ballast::profiles {
namespace {

constexpr kube::Resource kServers{"psmdb.percona.com/v1", "perconaservermongodbs", "PerconaServerMongoDB"};
constexpr std::string_view kApplication = "percona-server-mongodb";
constexpr std::string_view kReplicaSetLabel = "app.kubernetes.io/replset";
constexpr std::string_view kComponentLabel = "app.kubernetes.io/component";
// Followed by a replica set's name, it holds the pod whose priority Ballast has raised.
constexpr std::string_view kMarkPrefix = "priority.ballast.dev/";
constexpr int kUsualPriority = 2;
constexpr int kOurPriority = 3;
constexpr int kMostVoters = 7;

struct ReplicaSet {
  std::string name;
  std::string path;  // a JSON pointer into the object
  int size = 0;
  int hidden = 0;
  int arbiters = 0;
  int external_voters = 0;
  bool prefers_by_tag = false;
  bool prefers_external = false;
  std::string overrides;                      // as JSON
  std::map<std::string, int> priorities;      // by pod
  std::map<std::string, std::string> states;  // by pod; empty while the operator does not look
  std::string status;

  int Pods() const { return size + hidden + arbiters; }
  int Voters() const { return Pods() + external_voters; }
};

ReplicaSet ParseReplicaSet(std::string name, std::string path, JsonView spec, JsonView statuses) {
  const auto size_of = [](JsonView part) {
    return part["enabled"].IsTrue() ? api::ParseCount(part["size"]).value_or(0) : 0;
  };
  ReplicaSet set{std::move(name), std::move(path), api::ParseCount(spec["size"]).value_or(0), size_of(spec["hidden"])};
  set.arbiters = size_of(spec["arbiter"]);
  for (const JsonView external : spec["externalNodes"].Items()) {
    set.external_voters += external["votes"].Int() > 0 ? 1 : 0;
    set.prefers_external = set.prefers_external || external["priority"].Int() > kUsualPriority;
  }
  set.prefers_by_tag = !spec["primaryPreferTagSelector"].Fields().empty();
  set.overrides = spec["replsetOverrides"].Dump();
  for (const auto& [pod, override] : spec["replsetOverrides"].Fields()) {
    if (const auto priority = api::ParseCount(override["priority"])) set.priorities.emplace(pod, *priority);
  }
  const JsonView status = statuses[set.name];
  set.status = status["status"].Text();
  for (const auto& [pod, member] : status["members"].Fields()) set.states.emplace(pod, member["stateStr"].Text());
  return set;
}

// The labels of its pod, or of the pod that its StatefulSet would make.
const kube::Labels* LabelsOf(const Facts& facts, const rules::Member& member) {
  if (member.pod) return &member.pod->labels;
  const std::string owner = member.name.substr(0, member.name.rfind('-'));
  const auto set = std::ranges::find_if(facts.sets, [&](const auto& each) { return each->name == owner; });
  return set == facts.sets.end() ? nullptr : &(*set)->pod_labels;
}

// Once the primary has answered, the members are within reach. Their own word is newer than the operator's, which does
// not refresh its list while a delete of its rollout is refused.
bool WithinReach(const Facts& facts) {
  const auto leads = [](const auto& entry) { return entry.second.leads; };
  return facts.report && !facts.report->unknown && std::ranges::any_of(facts.report->members, leads);
}

// From 5.0 on, a majority is the default write concern wherever the voters with data could spare one.
void NeedWrites(const Facts& facts, const ReplicaSet& set, rules::Reading& reading) {
  const int with_data = set.Voters() - set.arbiters;
  if (with_data <= set.Voters() / 2 + 1) return;
  std::vector<std::string> names;
  for (const rules::Member& member : reading.members) {
    if (member.votes && LabelsOf(facts, member)->Get(kComponentLabel) != "arbiter") names.push_back(member.name);
  }
  if (auto need = WriteMajority(set.Voters(), with_data, std::move(names), "a majority is MongoDB's default"))
    reading.needs.push_back(*std::move(need));
}

class Server final : public OperatorObject {
 public:
  explicit Server(JsonView json) : OperatorObject(kServers, json, kMarkPrefix) {
    const JsonView spec = json["spec"];
    const JsonView statuses = json["status"]["replsets"];
    for (const JsonView set : spec["replsets"].Items())
      sets_.push_back(
          ParseReplicaSet(set["name"].String("rs0"), fmt::format("/spec/replsets/{}", sets_.size()), set, statuses));
    if (const JsonView sharding = spec["sharding"]; sharding["enabled"].IsTrue() && sharding["configsvrReplSet"]) {
      sets_.push_back(
          ParseReplicaSet("cfg", "/spec/sharding/configsvrReplSet", sharding["configsvrReplSet"], statuses));
      sets_.back().arbiters = 0;  // the operator turns them off there
    }
    has_annotations_ = json["metadata"]["annotations"].IsObject();
    state_ = json["status"]["state"].Text();
    paused_ = spec["pause"].IsTrue();
    unmanaged_ = spec["unmanaged"].IsTrue();
  }

  std::vector<Draft> Drafts() const override {
    std::vector<Draft> drafts;
    drafts.reserve(sets_.size());
    for (const ReplicaSet& set : sets_)
      drafts.push_back({name + "-" + set.name, {.target_name = name, .replica_set = set.name}});
    return drafts;
  }

  void Describe(const Facts& facts, rules::Reading& reading) const override {
    const ReplicaSet* set = SetOf(*facts.group);
    if (set == nullptr) {
      std::vector<std::string> names(sets_.size());
      std::ranges::transform(sets_, names.begin(), &ReplicaSet::name);
      reading.unusable = {rules::Reason::kGroupUnusable,
                          fmt::format("the quorum of {} is not known until its spec.replicaSet names one of: {}",
                                      facts.group->Key(), Join(names))};
      return;
    }
    std::erase_if(reading.members, [&](const rules::Member& member) {
      const kube::Labels* own = LabelsOf(facts, member);
      return own == nullptr || own->Get(kReplicaSetLabel) != set->name;
    });
    for (rules::Member& member : reading.members) DescribeMember(facts, *set, member);
    reading.desired_voters = set->Voters();
    reading.stopping = paused_;
    // The status does not say who has lost a vote, so whoever goes is taken to have had one.
    reading.Require(set->Voters() > kMostVoters ? api::MinHealthy{set->Voters() - kMostVoters / 2} : api::MinHealthy());
    NeedSuccessor(reading);
    NeedWrites(facts, *set, reading);
    reading.handover = {.unsupported = UsersPreference(*set),
                        .unsettled = Busy(*set),
                        .promoting = Raised(*set),
                        .abortable = true,
                        .leftover = !Marked(*set).empty()};
    if (!WithinReach(facts)) AllowForWhatIsNotListed(*set, reading);
  }

  std::optional<OperatorPatch> Request(const Facts& facts, const rules::Member& to) const override {
    return Raise(*SetOf(*facts.group), to.name);
  }
  std::optional<OperatorPatch> Withdrawal(const Facts& facts) const override { return Raise(*SetOf(*facts.group), ""); }

 private:
  // The one that the group names, or that it is named after, or the only one.
  const ReplicaSet* SetOf(const api::ReplicaGroup& group) const {
    const std::string& named = group.spec.replica_set;
    const auto found = std::ranges::find_if(sets_, [&](const ReplicaSet& set) {
      return named.empty() ? sets_.size() == 1 || group.name == name + "-" + set.name : set.name == named;
    });
    return found == sets_.end() ? nullptr : &*found;
  }
  std::string Marked(const ReplicaSet& set) const {
    return std::string(annotations.Get(std::string(kMarkPrefix) + set.name));
  }
  // The pod that has our priority; empty if the user has since changed or removed it.
  std::string Raised(const ReplicaSet& set) const {
    const auto found = set.priorities.find(Marked(set));
    return found != set.priorities.end() && found->second == kOurPriority ? found->first : "";
  }

  void DescribeMember(const Facts& facts, const ReplicaSet& set, rules::Member& member) const {
    const std::string_view component = LabelsOf(facts, member)->Get(kComponentLabel);
    const MemberReport* answer = WithinReach(facts) ? AnswerOf(*facts.report, member) : nullptr;
    const bool speaks = answer != nullptr && !answer->silent;
    if (const auto state = set.states.find(member.name); !speaks && state != set.states.end()) {
      member.primary = state->second == "PRIMARY";
      if (!member.primary && state->second != "SECONDARY" && state->second != "ARBITER")
        member.MarkUnhealthy("is in the state " + state->second);
    } else if (!speaks && !set.states.empty() && component != "arbiter") {
      member.MarkUnhealthy("is not in the replica set's status");
    }
    if (answer != nullptr) {
      member.primary = answer->leads;
      Heed(*answer, facts.now, member);
    }
    member.votes = component != "nonVoting";
    member.electable = component == "mongod" || component == "cfg";
    // MongoDB lets a member of higher priority take over only once it is within seconds of the newest write.
    member.lag = answer != nullptr && answer->lag ? answer->lag : rules::Lag();
    if (const auto own = set.priorities.find(member.name); own != set.priorities.end() && member.name != Raised(set)) {
      member.electable = member.electable && own->second > 0;
      member.unfit = "has a priority of its own in replsetOverrides";
    }
    member.likely_primary = member.likely_primary && member.electable;
    // To keep the count odd and within seven, the operator takes the vote and the priority from the last members.
    const int dropped = set.Voters() > kMostVoters ? set.Voters() - kMostVoters : 1 - set.Voters() % 2;
    if (member.pod && set.Voters() > 2 && member.pod->Ordinal() >= set.size - (dropped - set.hidden))
      member.unfit = "may have had its vote taken by the operator";
  }

  // The operator lists a member by a tag that arbiters lack. It lists nobody while the object is unmanaged, a pod or a
  // mongos is missing or a restore runs, and up to 1.18 it gives no states at all. Those members go by readiness.
  void AllowForWhatIsNotListed(const ReplicaSet& set, rules::Reading& reading) const {
    // Of its pods, since a voter outside the cluster never counts.
    const auto one_at_a_time = [&](const char* why) {
      rules::Need& need = reading.needs.emplace_back(rules::OneAtATime(why));
      need.size = set.Pods();
      need.members.emplace();
      for (const rules::Member& member : reading.members) {
        if (member.votes) need.members->push_back(member.name);
      }
      std::ranges::sort(*need.members);
    };
    if (set.states.empty() && state_ == "error") {
      reading.unknown = fmt::format(
          "PerconaServerMongoDB {} lists no members and is in the state \"error\". See its status.message", name);
    } else if (set.states.empty()) {
      one_at_a_time("Its operator lists no members now, so Ballast goes by readiness");
      if (!reading.handover.unsupported) reading.handover.unsupported = "its operator lists no members now";
    } else if (set.arbiters > 0 && state_ != "ready") {
      one_at_a_time("Its operator does not report on arbiters, and its state is not \"ready\"");
    }
  }

  Problem UsersPreference(const ReplicaSet& set) const {
    if (unmanaged_) return "the PerconaServerMongoDB is unmanaged";
    const bool by_pod = std::ranges::any_of(
        set.priorities, [&](const auto& entry) { return entry.second > kUsualPriority && entry.first != Raised(set); });
    if (!by_pod && !set.prefers_by_tag && !set.prefers_external) return std::nullopt;
    const char* otherwise = by_pod ? "replsetOverrides" : "externalNodes";
    return fmt::format("replica set {} has its own preference for the primary in {}, which Ballast leaves alone",
                       set.name, set.prefers_by_tag ? "primaryPreferTagSelector" : otherwise);
  }

  Problem Busy(const ReplicaSet& set) const {
    if (paused_ || deleting) return "the PerconaServerMongoDB is paused or being deleted";
    if (set.status != "ready") return fmt::format("the replica set's status is \"{}\"", set.status);
    if (state_ != "ready") return fmt::format("the PerconaServerMongoDB's state is \"{}\"", state_);
    return std::nullopt;
  }

  // Moves our priority and its mark to `pod`, or removes them if that is empty, in one write.
  OperatorPatch Raise(const ReplicaSet& set, const std::string& pod) const {
    Json patch = Json::array();
    const auto set_or_remove = [&](const std::string& path, const Json& value) {
      patch.push_back(value.empty() ? Json{{"op", "remove"}, {"path", path}}
                                    : Json{{"op", "add"}, {"path", path}, {"value", value}});
    };
    // The replica sets are a list, so the index holds only for this version.
    set_or_remove("/metadata/resourceVersion", resource_version);

    const Json before = Json::parse(set.overrides);
    Json overrides = before;
    if (const std::string raised = Raised(set); !raised.empty()) {
      overrides[raised].erase("priority");
      if (overrides[raised].empty()) overrides.erase(raised);
    }
    if (!pod.empty()) overrides[pod]["priority"] = kOurPriority;
    if (overrides != before) set_or_remove(set.path + "/replsetOverrides", overrides);

    const std::string mark = std::string(kMarkPrefix) + set.name;
    if (has_annotations_) {
      set_or_remove((Json::json_pointer("/metadata/annotations") / mark).to_string(), pod.empty() ? Json() : Json(pod));
    } else {
      set_or_remove("/metadata/annotations", Json::object({{mark, pod}}));
    }
    return {Dump(patch), kube::PatchType::kJson};
  }

  std::vector<ReplicaSet> sets_;
  bool has_annotations_ = false;
  std::string state_;
  bool paused_ = false;
  bool unmanaged_ = false;
};

std::vector<kube::LabelSelector> ReplicaSetMembers(const api::GroupSpec& spec) {
  kube::Labels labels{{kNameLabel, kApplication}, {kInstanceLabel, spec.target_name}};
  if (!spec.replica_set.empty()) labels.Set(kReplicaSetLabel, spec.replica_set);
  auto selector = kube::LabelSelector::Equals(labels);
  selector.requirements.push_back({std::string(kComponentLabel),
                                   kube::Requirement::Operator::kIn,
                                   {"mongod", "cfg", "arbiter", "hidden", "nonVoting"}});
  return {selector};
}

std::optional<std::string> ServerOf(const kube::Labels& labels) {
  if (labels.Get(kNameLabel) != kApplication) return std::nullopt;
  return std::string(labels.Get(kInstanceLabel));
}

}  // namespace

Profile PerconaMongoDb() {
  return {"percona-mongodb",
          {.operators = {{kServers, ParseAs<Server>, ServerOf}}, .selectors = ReplicaSetMembers},
          {.ask = AskReplicaSet, .describe = DescribeByOperator, .optional = true}};
}

}  // namespace ballast::profiles
