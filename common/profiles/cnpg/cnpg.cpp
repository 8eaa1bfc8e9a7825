// CloudNativePG. A switchover is the status patch that `kubectl cnpg promote` makes, after the checks that it omits.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/profiles/built_in.h"
#include "common/profiles/readings.h"

namespace ballast::profiles {
namespace {

constexpr kube::Resource kClusters{"postgresql.cnpg.io/v1", "clusters", "Cluster"};
constexpr std::string_view kClusterLabel = "cnpg.io/cluster";
constexpr std::string_view kPodRoleLabel = "cnpg.io/podRole";
constexpr std::string_view kJobRoleLabel = "cnpg.io/jobRole";
constexpr std::string_view kHealthyPhase = "Cluster in healthy state";
constexpr std::string_view kMajorUpgradePhase = "Upgrading Postgres major version";
constexpr int kStatusPort = 8000;

bool IsReplicaCluster(JsonView json) {
  const JsonView replica = json["spec"]["replica"];
  if (const auto enabled = replica["enabled"].Bool()) return *enabled;
  return replica && replica["primary"].Text() != replica["self"].Text(json["metadata"]["name"].Text());
}

bool BootstrapsPrimary(std::string_view job_role) {
  constexpr std::array<std::string_view, 4> kRoles{"initdb", "import", "pgbasebackup", "full-recovery"};
  return std::ranges::find(kRoles, job_role) != kRoles.end();
}

// What an earlier primary said no longer holds.
void HeedPrimary(const Facts& facts, rules::Reading& reading) {
  const rules::Member* primary = reading.Primary();
  const MemberReport* speaker = facts.report && primary != nullptr ? AnswerOf(*facts.report, *primary) : nullptr;
  if (speaker == nullptr || !speaker->leads) return;
  for (rules::Member& member : reading.members) {
    if (const MemberReport* answer = AnswerOf(*facts.report, member)) Heed(*answer, facts.now, member);
  }
}

class Cluster final : public OperatorObject {
 public:
  explicit Cluster(JsonView json) : OperatorObject(kClusters, json, "cnpg.io/") {
    const JsonView spec = json["spec"];
    const JsonView status = json["status"];
    const JsonView synchronous = spec["postgresql"]["synchronous"];
    instances_ = api::ParseCount(spec["instances"]).value_or(1);
    ready_instances_ = api::ParseCount(status["readyInstances"]).value_or(0);
    synchronous_ = api::ParseCount(synchronous ? synchronous["number"] : spec["minSyncReplicas"]).value_or(0);
    // The operator lowers minSyncReplicas to the standbys that are ready, so commits never wait for one that is away.
    strict_ = synchronous && synchronous["dataDurability"].Text() != "preferred";
    quorum_failover_ = synchronous["failoverQuorum"].IsTrue() ||
                       json["metadata"]["annotations"]["alpha.cnpg.io/failoverQuorum"].Text() == "true";
    replica_cluster_ = IsReplicaCluster(json);
    phase_ = status["phase"].Text();
    current_primary_ = status["currentPrimary"].Text();
    target_primary_ = status["targetPrimary"].Text();
    instance_names_ = status["instanceNames"].Strings();
    for (const char* state : {"replicating", "failed"}) {
      for (const std::string_view instance : status["instancesStatus"][state].Texts()) unready_.emplace_back(instance);
    }
    if (const auto fenced = annotations.Find("cnpg.io/fencedInstances")) {
      const auto names = JsonDocument::Parse(*fenced);
      fenced_ = names && names->Root().IsArray() ? names->Root().Strings() : std::vector<std::string>{"*"};
    }
    conditions_ = status["conditions"].Dump();
  }

  const std::string& Primary() const { return current_primary_; }

  void Describe(const Facts& facts, rules::Reading& reading) const override {
    reading.desired_voters = instances_;
    reading.stopping = annotations.Get("cnpg.io/hibernation") == "on" || phase_ == kMajorUpgradePhase;
    // A quorum failover takes so many standbys that one of them must have every commit.
    const int to_fail_over = quorum_failover_ && synchronous_ > 0 ? instances_ - synchronous_ : 0;
    reading.Require({std::max(PrimaryAndStandbys(synchronous_, strict_, instances_), to_fail_over)});
    // Between an instance's Job and its pod, only its claim holds its place.
    for (const std::string& instance : instance_names_) {
      if (std::ssize(reading.members) < instances_ &&
          std::ranges::find(reading.members, instance, &rules::Member::name) == reading.members.end()) {
        reading.members.push_back({.name = instance, .health = rules::Health::kAbsent, .claims = {instance}});
      }
    }
    for (rules::Member& member : reading.members) DescribeMember(member);
    HeedPrimary(facts, reading);
    reading.handover = {.unsettled = Busy(), .promoting = Moving() ? target_primary_ : ""};
    if (replica_cluster_) reading.handover.unsupported = "Ballast leaves a replica cluster alone";
  }

  std::optional<OperatorPatch> Request(const Facts& facts, const rules::Member& to) const override {
    Json conditions = Json::array({{{"type", "Ready"},
                                    {"status", "False"},
                                    {"reason", "ClusterIsNotReady"},
                                    {"message", "Cluster Is Not Ready"},
                                    {"lastTransitionTime", FormatTime(facts.now)}}});
    for (const Json& condition : Json::parse(conditions_)) {
      if (condition.is_object() && condition.value("type", Json()) != "Ready") conditions.push_back(condition);
    }
    const Json status{{"targetPrimary", to.name},
                      {"targetPrimaryTimestamp", FormatMicroTime(facts.now)},
                      {"phase", "Switchover in progress"},
                      {"phaseReason", "Switching over to " + to.name},
                      {"conditions", conditions}};
    return MergePatch(Dump({{"status", status}}), "status");
  }

 private:
  bool Moving() const { return !current_primary_.empty() && target_primary_ != current_primary_; }

  void DescribeMember(rules::Member& member) const {
    const std::string_view job_role = member.pod ? member.pod->labels.Get(kJobRoleLabel) : "";
    member.likely_primary = target_primary_.empty() ? BootstrapsPrimary(job_role) : member.name == target_primary_;
    if (!job_role.empty()) return;
    member.primary = member.name == current_primary_;
    if (std::ranges::count(fenced_, "*") + std::ranges::count(fenced_, member.name) > 0)
      member.MarkUnhealthy("is fenced");
    if (std::ranges::count(unready_, member.name) > 0) member.MarkUnhealthy("is not healthy, says its operator");
    // It stops as soon as it is no longer the target.
    if (member.primary && Moving()) member.MarkUnhealthy("is giving up the primary's role");
  }

  Problem Busy() const {
    if (annotations.Get("cnpg.io/hibernation") == "on") return "the Cluster is hibernating";
    if (annotations.Get("cnpg.io/reconciliationLoop") == "disabled") return "the Cluster is not being reconciled";
    if (Moving()) return "the operator is moving the primary";
    if (phase_ != kHealthyPhase) return fmt::format("the Cluster's phase is \"{}\"", phase_);
    if (ready_instances_ < instances_) return fmt::format("{} of {} instances are ready", ready_instances_, instances_);
    if (deleting) return "the Cluster is being deleted";
    return std::nullopt;
  }

  int instances_ = 0;
  int ready_instances_ = 0;
  int synchronous_ = 0;
  bool strict_ = true;
  bool quorum_failover_ = false;
  bool replica_cluster_ = false;
  std::string phase_;
  std::string current_primary_;
  std::string target_primary_;
  std::vector<std::string> instance_names_;
  std::vector<std::string> unready_;
  std::vector<std::string> fenced_;
  std::string conditions_;  // as JSON, since a merge patch replaces the whole list
};

std::vector<kube::LabelSelector> InstancesAndTheirJobs(const api::GroupSpec& spec) {
  auto jobs = kube::LabelSelector::Equals({{kClusterLabel, spec.target_name}});
  jobs.requirements.push_back({std::string(kJobRoleLabel), kube::Requirement::Operator::kExists});
  return {kube::LabelSelector::Equals({{kClusterLabel, spec.target_name}, {kPodRoleLabel, "instance"}}), jobs};
}

std::optional<std::string> ClusterOf(const kube::Labels& labels) {
  if (labels.Get(kPodRoleLabel) != "instance" && !labels.Has(kJobRoleLabel)) return std::nullopt;
  return std::string(labels.Get(kClusterLabel));
}

void DescribeCluster(const Facts& facts, rules::Reading& reading) {
  reading.Require({1});
  for (rules::Member& member : reading.members) {
    if (!member.pod || !member.pod->labels.Has(kJobRoleLabel)) continue;
    member.name = member.pod->labels.Find("cnpg.io/instanceName").value_or(member.name);
    member.health = rules::Health::kSettingUp;
  }
  DescribeByOperator(facts, reading);
}

// "16/B374D848"
std::optional<std::int64_t> ParseLsn(std::string_view text) {
  std::uint32_t high = 0;
  std::uint32_t low = 0;
  const auto first = std::from_chars(text.begin(), text.end(), high, 16);
  if (first.ec != std::errc() || first.ptr == text.end() || *first.ptr != '/' || high > INT32_MAX) return std::nullopt;
  const auto second = std::from_chars(first.ptr + 1, text.end(), low, 16);
  if (second.ec != std::errc() || second.ptr != text.end()) return std::nullopt;
  return (std::int64_t{high} << 32) | low;
}

// PostgreSQL's "00:15:00.25" and "2 days 01:00:00". Days are beyond any limit, so they are not added up.
std::optional<Duration> ParseInterval(std::string_view text) {
  if (text.find("day") != std::string_view::npos) return 24h;
  const std::vector<std::string> parts = Split(text, ':');
  if (parts.size() != 3) return std::nullopt;
  const auto parsed = ParseDuration(fmt::format("{}h{}m{}s", parts[0], parts[1], parts[2].substr(0, 6)));
  return parsed ? std::optional(*parsed) : std::nullopt;
}

// The port speaks TLS only if the operator started the container that way.
Result<JsonDocument> ReadStatus(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod) {
  auto status = AskMember(members, group, pod, {kStatusPort, true}, "/pg/status");
  if (status || status.error().http_status != 0 || group.spec.probe.https) return status;
  return AskMember(members, group, pod, {kStatusPort, false}, "/pg/status");
}

// A standby that has stopped replicating is still Ready.
Report AskPrimary(const Facts& facts, const Members& members) {
  const auto* cluster = static_cast<const Cluster*>(facts.operator_object.get());
  const auto primary = std::ranges::find(facts.pods, cluster != nullptr ? cluster->Primary() : "", &kube::Pod::name);
  if (primary == facts.pods.end() || !Askable(**primary)) return {};
  // One deadline for both of its tries, so that a port which is hidden leaves time to answer a delete.
  const auto status = ReadStatus(MembersUntil(members, MonoNow() + 1500ms), *facts.group, **primary);
  Report report{.heard = status && (*status)["currentLsn"]};
  if (!report.heard) return report;
  for (const kube::PodPtr& pod : facts.pods) {
    MemberReport& member = report.members[pod->uid] = {.id = pod->name, .leads = pod == *primary};
    if (!member.leads && (*status)["replicationInfo"].Find("applicationName", pod->name)["state"].Text() != "streaming")
      member.Blame("is not streaming from the primary");
  }
  return report;
}

bool IsSynchronous(JsonView stream) {
  return stream["syncState"].Text() == "sync" || stream["syncState"].Text() == "quorum";
}

// `streams` is the primary's view of its standbys.
Status MeasureInstance(std::int64_t primary_lsn, JsonView streams, const Result<JsonDocument>& own,
                       rules::Member& standby) {
  const JsonView stream = streams.Find("applicationName", standby.name);
  if (stream["state"].Text() != "streaming") standby.unfit = "is not streaming from the primary";
  if (stream && !IsSynchronous(stream) && std::ranges::any_of(streams.Items(), IsSynchronous))
    standby.unfit = "is not a synchronous standby";
  if (!own) return own;
  if ((*own)["replayPaused"].IsTrue()) standby.unfit = "has its replay paused";
  if (standby.unfit) return {};
  const auto replayed = ParseLsn(stream["replayLsn"].Text());
  const auto time = ParseInterval(stream["replayLag"].Text("0:0:0"));
  if (!replayed || !time) return Error{"the primary gives no replay position for " + standby.name};
  const Bytes bytes{std::max<std::int64_t>(0, primary_lsn - *replayed)};
  // PostgreSQL goes on showing the last delay for a while after a standby has caught up.
  standby.lag = {bytes, bytes.count == 0 ? 0s : *time};
  return {};
}

void MeasureInstances(const Facts& facts, const Members& members, rules::Group& group) {
  const auto status = ReadStatus(members, *facts.group, *group.Primary()->pod);
  const auto lsn = status ? ParseLsn((*status)["currentLsn"].Text()) : std::nullopt;
  if (!lsn) {
    group.handover.lag_problem = status ? "the primary gives no log position" : status.error().message;
    return;
  }
  for (rules::Member& member : group.members) {
    if (member.primary) continue;
    const Status measured =
        MeasureInstance(*lsn, (*status)["replicationInfo"], ReadStatus(members, *facts.group, *member.pod), member);
    if (!measured) group.handover.lag_problem = measured.error().message;
  }
}

}  // namespace

Profile Cnpg() {
  return {"cnpg",
          {.operators = {{kClusters, ParseAs<Cluster>, ClusterOf}}, .selectors = InstancesAndTheirJobs},
          {.ask = AskPrimary, .describe = DescribeCluster, .optional = true},
          {.measure = MeasureInstances}};
}

}  // namespace ballast::profiles
