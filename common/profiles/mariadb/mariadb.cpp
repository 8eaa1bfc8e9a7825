// mariadb-operator, with replication or Galera. A switchover changes the primary's index in the spec.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/profiles/built_in.h"
#include "common/profiles/galera/galera.h"
#include "common/profiles/readings.h"
#include "common/profiles/sql/session.h"
#include "common/rules/primary/primary.h"

namespace ballast::profiles {
namespace {

constexpr kube::Resource kMariaDbs{"k8s.mariadb.com/v1alpha1", "mariadbs", "MariaDB"};
// Setup Jobs mount a member's volume, and have none of the members' labels. Galera's NAME-init prepares member 0, and
// NAME-INDEX-pb-init fills a member from a physical backup.
constexpr std::string_view kJobLabel = "job-name";
constexpr std::string_view kInitSuffix = "-init";
constexpr std::string_view kRestoreSuffix = "-pb-init";
// A selector cannot match by pattern, so it lists the Jobs of this many members.
constexpr int kMostRestored = 9;

std::optional<int> IndexOf(std::string_view pod, const std::string& object) {
  const auto index = pod.starts_with(object + "-") ? ParseInt(pod.substr(object.size() + 1)) : std::nullopt;
  return index && *index >= 0 && *index <= INT32_MAX ? std::optional(static_cast<int>(*index)) : std::nullopt;
}

// The name of the pod whose volume this Job prepares; empty for any other Job.
std::string PreparedBy(std::string_view job) {
  if (job.ends_with(kRestoreSuffix)) return std::string(job.substr(0, job.size() - kRestoreSuffix.size()));
  return job.ends_with(kInitSuffix) ? fmt::format("{}-0", job.substr(0, job.size() - kInitSuffix.size())) : "";
}

// The operator makes the primary read-only and then waits for every replica, not just the target.
void WaitForSlowest(const api::PrimaryPolicy& policy, rules::Reading& reading) {
  const auto fault = [&](const rules::Member& member) -> Problem {
    if (member.primary) return std::nullopt;
    return member.lag ? rules::Lagging(policy.switchover, *member.lag) : "has an unknown lag";
  };
  const auto slow =
      std::ranges::find_if(reading.members, [&](const auto& member) { return fault(member).has_value(); });
  if (slow == reading.members.end()) return;
  for (rules::Member& member : reading.members) {
    if (!fault(member)) member.unfit = fmt::format("would have to wait for {}, which {}", slow->name, *fault(*slow));
  }
}

// The primary only has to answer.
MemberReport ReadReplica(const kube::Pod& pod, const Result<std::vector<SqlRow>>& sources, bool primary) {
  MemberReport member;
  if (!sources) {
    member.Miss("cannot be asked: " + sources.error().message);
    return member;
  }
  member.id = pod.name;
  if (primary) return member;
  const auto source = std::ranges::find_if(*sources, [](const SqlRow& row) {
    return row["Slave_IO_Running"] == "Yes" && row["Slave_SQL_Running"] == "Yes";
  });
  if (source == sources->end()) {
    member.Blame("is not replicating");
  } else if (const auto behind = source->Count("Seconds_Behind_Master")) {
    member.lag = rules::Lag{.time = *behind * 1s};
  }
  return member;
}

Report AskReplicas(const Facts& facts, const Members& members, const std::string& primary) {
  return AskOverSql(facts, members, MariaDbLogins(), [&](const Round& round) {
    return round.ReportOf([&](const kube::Pod& pod) {
      auto session = SqlSession::Open(members, *facts.group, pod, round.credentials);
      return ReadReplica(pod, session ? session->Query("SHOW ALL SLAVES STATUS") : session.error(),
                         pod.name == primary);
    });
  });
}

// The members' own word is newer than the operator's, and than their readiness probes.
bool MembersAnswer(const Facts& facts) { return facts.report && facts.report->heard && !facts.report->unknown; }

class MariaDbObject final : public OperatorObject {
 public:
  explicit MariaDbObject(JsonView json) : OperatorObject(kMariaDbs, json) {
    const JsonView spec = json["spec"];
    const JsonView status = json["status"];
    galera_ = spec["galera"]["enabled"].IsTrue();
    replicas_ = api::ParseCount(spec["replicas"]).value_or(1);
    wanted_index_ = api::ParseCount(spec[Mode()]["primary"]["podIndex"]).value_or(0);
    current_index_ = api::ParseCount(status["currentPrimaryPodIndex"]);
    ready_within_ = api::ParseCount(spec["replication"]["replica"]["maxLagSeconds"]).value_or(0) * 1s;
    for (const auto& [pod, state] : status["replication"]["replicas"].Fields()) {
      Replica& replica = replica_states_[std::string(pod)];
      replica.replicating = state["slaveIORunning"].IsTrue() && state["slaveSQLRunning"].IsTrue();
      if (const auto behind = api::ParseCount(state["secondsBehindMaster"])) replica.behind = *behind * 1s;
    }
    for (const auto& [pod, role] : status["replication"]["roles"].Fields()) roles_.emplace(pod, role.Text());
    if (!galera_ && !spec["replication"]["enabled"].IsTrue())
      unsupported_ = "the MariaDB has neither replication nor Galera";
    if (spec["maxScaleRef"] || spec["maxScale"]["enabled"].IsTrue())
      unsupported_ = "MaxScale chooses this MariaDB's primary";
    if (spec["multiCluster"]["enabled"].IsTrue() && spec["multiCluster"]["primary"].Text() != name)
      unsupported_ = "Ballast leaves a replica cluster alone";
    busy_ = Busy(json);
  }

  void Describe(const Facts& facts, rules::Reading& reading) const override {
    reading.desired_voters = replicas_;
    reading.Require(galera_ ? api::MinHealthy() : api::MinHealthy{1});
    reading.handover = {.unsupported = unsupported_,
                        .unsettled = busy_,
                        .promoting = Moving() ? Pod(wanted_index_) : "",
                        .abortable = Abortable()};
    for (rules::Member& member : reading.members) {
      const int index = IndexOf(member.name, facts.group->spec.target_name).value();
      member.likely_primary = index == wanted_index_;
      member.primary = index == current_index_ && member.health != rules::Health::kSettingUp;
      // A Galera member is Ready only while it is in step with the others.
      if (galera_) member.lag = rules::Lag();
      const MemberReport* answer = MembersAnswer(facts) ? AnswerOf(*facts.report, member) : nullptr;
      const bool speaks = answer != nullptr && !answer->silent;
      if (!galera_ && !member.primary && !speaks) DescribeReplica(index, member);
      if (!galera_ && speaks) member.lag = answer->lag;
      if (answer != nullptr) Heed(*answer, facts.now, member);
    }
    if (MembersAnswer(facts)) std::ranges::copy(facts.report->needs, std::back_inserter(reading.needs));
    if (!galera_) JudgeLag(facts, reading);
  }

  Report Ask(const Facts& facts, const Members& members) const {
    return galera_ ? AskGalera(facts, members)
                   : AskReplicas(facts, members, Pod(current_index_.value_or(wanted_index_)));
  }

  std::optional<OperatorPatch> Request(const Facts& /*facts*/, const rules::Member& to) const override {
    return SetPrimaryIndex(IndexOf(to.name, name).value());
  }
  std::optional<OperatorPatch> Withdrawal(const Facts& /*facts*/) const override {
    return SetPrimaryIndex(current_index_.value());
  }

 private:
  struct Replica {
    bool replicating = false;
    std::optional<Duration> behind;
  };

  const char* Mode() const { return galera_ ? "galera" : "replication"; }
  std::string Pod(int index) const { return fmt::format("{}-{}", name, index); }
  bool Moving() const { return current_index_ && *current_index_ != wanted_index_; }
  std::optional<std::string> RoleOf(int index) const {
    const auto found = roles_.find(Pod(index));
    return found == roles_.end() ? std::nullopt : std::optional(found->second);
  }

  Problem Busy(JsonView json) const {
    const JsonView conditions = json["status"]["conditions"];
    if (deleting) return "the MariaDB is being deleted";
    if (json["spec"]["suspend"].IsTrue()) return "the MariaDB is suspended";
    if (json["spec"]["maintenance"]["enabled"].IsTrue()) return "the MariaDB is in maintenance";
    if (Moving()) return "the operator is moving the primary";
    for (const char* type : {"PrimarySwitched", "Updated", "StorageResized", "BackupRestored"}) {
      // An update that waits for the user can do so for good.
      const JsonView condition = conditions.Find("type", type);
      if (condition["status"].Text() == "False" && condition["reason"].Text() != "PendingUpdate")
        return fmt::format("the MariaDB's condition {} is False", type);
    }
    if (!kube::ConditionIsTrue(json, "Ready")) return "the MariaDB is not Ready";
    if (galera_ && !kube::ConditionIsTrue(json, "GaleraReady")) return "Galera is not ready";
    return std::nullopt;
  }

  // Once the target has stopped being a replica, or the primary has become one, going back would leave two primaries
  // or none.
  bool Abortable() const {
    return Moving() && (galera_ || (RoleOf(wanted_index_).value_or("Replica") == "Replica" &&
                                    RoleOf(*current_index_) != "Replica"));
  }

  void DescribeReplica(int index, rules::Member& member) const {
    if (const auto state = replica_states_.find(member.name); state != replica_states_.end()) {
      if (!state->second.replicating) member.MarkUnhealthy("is not replicating");
      if (state->second.behind) member.lag = {.time = state->second.behind};
    } else if (!roles_.empty() && RoleOf(index) != "Replica") {
      // A server on which replication was never set up passes its readiness probe.
      member.MarkUnhealthy("is not a replica, says its operator");
    }
  }

  // The operator refreshes its figures only when it reconciles, which can be minutes apart. What shows that a replica
  // is close now is its readiness probe, which fails beyond maxLagSeconds.
  void JudgeLag(const Facts& facts, rules::Reading& reading) const {
    const api::ClassPtr& scheduling_class = facts.scheduling_class;
    reading.handover.lag_problem =
        "the MariaDB's status has no secondsBehindMaster for it, which needs mariadb-operator 25.10";
    if (!scheduling_class || !scheduling_class->primary) return;
    if (!MembersAnswer(facts) && ready_within_ > scheduling_class->primary->switchover.max_lag_time) {
      reading.handover.lag_problem =
          "the MariaDB's figure may be minutes old, and its replicas stay Ready with more lag than the class allows. "
          "Lower its spec.replication.replica.maxLagSeconds, or raise the class's maxLagTime";
      for (rules::Member& member : reading.members) member.lag.reset();
    }
    WaitForSlowest(*scheduling_class->primary, reading);
  }

  OperatorPatch SetPrimaryIndex(int index) const {
    Json patch;
    patch["spec"][Mode()]["primary"]["podIndex"] = index;
    return MergePatch(Dump(patch));
  }

  bool galera_ = false;
  int replicas_ = 1;
  int wanted_index_ = 0;
  std::optional<int> current_index_;
  Duration ready_within_{};
  std::map<std::string, Replica> replica_states_;
  std::map<std::string, std::string> roles_;
  Problem unsupported_;
  Problem busy_;
};

std::vector<kube::LabelSelector> ServersAndTheirJobs(const api::GroupSpec& spec) {
  std::vector selectors{kube::LabelSelector::Equals({{kNameLabel, "mariadb"}, {kInstanceLabel, spec.target_name}})};
  std::vector<std::string> jobs{spec.target_name + std::string(kInitSuffix)};
  for (int index = 0; index < kMostRestored; ++index)
    jobs.push_back(fmt::format("{}-{}{}", spec.target_name, index, kRestoreSuffix));
  std::erase_if(jobs, [](const std::string& job) { return !kube::IsLabelValue(job); });
  if (!jobs.empty())
    selectors.push_back({{{std::string(kJobLabel), kube::Requirement::Operator::kIn, std::move(jobs)}}});
  return selectors;
}

std::optional<std::string> MariaDbOf(const kube::Labels& labels) {
  if (labels.Get(kNameLabel) == "mariadb") return std::string(labels.Get(kInstanceLabel));
  const std::string pod = PreparedBy(labels.Get(kJobLabel));
  return pod.substr(0, pod.rfind('-'));
}

Report AskMariaDb(const Facts& facts, const Members& members) {
  const auto* object = dynamic_cast<const MariaDbObject*>(facts.operator_object.get());
  return object != nullptr ? object->Ask(facts, members) : Report();
}

void DescribeMariaDb(const Facts& facts, rules::Reading& reading) {
  for (rules::Member& member : reading.members) {
    const std::string prepared = member.pod ? PreparedBy(member.pod->labels.Get(kJobLabel)) : "";
    if (prepared.empty() || std::ranges::count(member.claims, "storage-" + prepared) == 0) continue;
    member.name = prepared;
    member.health = rules::Health::kSettingUp;
  }
  std::erase_if(reading.members,
                [&](const rules::Member& member) { return !IndexOf(member.name, facts.group->spec.target_name); });
  DescribeByOperator(facts, reading);
}

}  // namespace

Profile MariaDb() {
  return {"mariadb",
          {.operators = {{kMariaDbs, ParseAs<MariaDbObject>, MariaDbOf}}, .selectors = ServersAndTheirJobs},
          {.ask = AskMariaDb, .describe = DescribeMariaDb, .optional = true}};
}

}  // namespace ballast::profiles
