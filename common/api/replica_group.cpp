#include "common/api/replica_group.h"

#include <algorithm>
#include <array>

#include "common/api/names.h"
#include "common/api/or_null.h"
#include "common/api/stored_fields.h"
#include "common/base/text.h"
#include "common/kube/resource.h"

namespace ballast::api {
namespace {

constexpr std::array<std::string_view, 4> kPurposes{"Eviction", "Preemption", "Binding", "Delete"};
constexpr std::array<std::string_view, 12> kNeedKinds{"Quorum",   "AssumedQuorum", "Successor", "Shard",
                                                      "Failover", "Objection",     "Copies",    "Caution",
                                                      "Limit",    "Writes",        "CopySet",   "OtherShards"};

Status ReadSelector(JsonView spec, std::string_view field, std::optional<kube::LabelSelector>& selector) {
  if (!spec[field]) return {};
  auto parsed = kube::ParseLabelSelector(spec[field]);
  if (!parsed) return parsed.error().Within(field);
  selector = *std::move(parsed);
  return {};
}

Status ReadSpec(JsonView json, GroupSpec& spec) {
  spec.class_name = json["className"].Text();
  spec.profile = json["profile"].Text("generic");
  spec.target_name = json["targetName"].Text();
  spec.replica_set = json["replicaSet"].Text();
  spec.replicas = ParseCount(json["replicas"]);
  spec.min_healthy = ParseMinHealthy(json["minHealthy"]);
  spec.quorum = ParseQuorumSettings(json["quorum"]);
  const JsonView probe = json["probe"];
  spec.probe = {ParseCount(probe["port"]).value_or(0), std::nullopt, probe["secretName"].String(),
                probe["serverName"].String()};
  if (probe["scheme"]) spec.probe.https = probe["scheme"].Text() == "HTTPS";
  if (Status status = ReadSelector(json, "selector", spec.selector); !status) return status;
  return ReadSelector(json, "primarySelector", spec.primary_selector);
}

Need ParseNeed(JsonView json) {
  Need need{ParseName(kNeedKinds, json["kind"], Need::Kind::kShard), json["name"].String()};
  if (json["members"]) need.members = json["members"].Strings();
  need.size = ParseCount(json["size"]).value_or(0);
  need.spare = need.size - ParseCount(json["needed"]).value_or(need.size);
  need.why = json["message"].String();
  return need;
}

QuorumStatus ParseQuorumStatus(JsonView json) {
  QuorumStatus status{json["observedGeneration"].Int().value_or(0),
                      ParseCount(json["voters"]),
                      ParseCount(json["minHealthy"]),
                      ParseCount(json["healthyVoters"]),
                      ParseCount(json["disruptionsAllowed"]).value_or(0),
                      ParseCount(json["maxPerDomain"]).value_or(0),
                      json["primary"].String()};
  status.no_switchover = json["noSwitchover"].String();
  const std::vector<JsonView> members = json["members"].Items();
  status.members.reserve(members.size());
  for (const JsonView item : members) {
    MemberStatus member{item["name"].String(),
                        item["node"].String(),
                        {},
                        item["voter"].IsTrue(),
                        item["healthy"].IsTrue(),
                        item["problem"].String(),
                        item["claims"].Strings(),
                        item["veto"].String(),
                        item["shard"].String(),
                        item["answers"].Strings(),
                        item["uid"].String(),
                        item["unknown"].IsTrue(),
                        ParseTime(item["settlesAt"].Text()),
                        item["ownerKind"].String()};
    for (const auto& [key, value] : item["domains"].Fields()) member.domains.emplace(key, value.Text());
    status.members.push_back(std::move(member));
  }
  for (const JsonView need : json["needs"].Items()) status.needs.push_back(ParseNeed(need));
  status.answered_as = json["answeredAs"].String();
  status.answered_after = json["answeredAfter"].String();
  status.observed_at = TimeOf(json["observedAt"]);
  return status;
}

// From a status that was stored before it had that field.
std::string AnsweredAs(const ReplicaGroup& group) {
  // In format 0.2, the condition's message ends with the profile's name.
  if (const Condition* confirmed = group.FindCondition("ProfileConfirmed"))
    return confirmed->status == true ? confirmed->message.substr(confirmed->message.rfind(' ') + 1) : "";
  // Format 0.1 has neither condition, and counts a voter as healthy only on the profile's word.
  const bool counted = group.FindCondition("MembersExpected") == nullptr && group.status.healthy_voters > 0 &&
                       group.status.observed_generation == group.generation;
  return counted ? group.spec.profile : "";
}

Hold ParseHold(JsonView json) {
  // A purpose that a later version added counts as a disruption.
  return {json["uid"].String(), json["pod"].String(), ParseName(kPurposes, json["purpose"], Hold::Purpose::kEviction),
          json["node"].String(), TimeOf(json["expires"])};
}

Json Encode(const MemberStatus& member) {
  Json json{{"name", member.name}, {"voter", member.voter}, {"healthy", member.healthy}};
  if (!member.node.empty()) json["node"] = member.node;
  if (!member.domains.empty()) json["domains"] = member.domains;
  if (!member.problem.empty()) json["problem"] = member.problem;
  if (!member.claims.empty()) json["claims"] = member.claims;
  if (!member.veto.empty()) json["veto"] = member.veto;
  if (!member.shard.empty()) json["shard"] = member.shard;
  if (!member.answers.empty()) json["answers"] = member.answers;
  if (!member.uid.empty()) json["uid"] = member.uid;
  if (member.unknown) json["unknown"] = true;
  if (member.settles) json["settlesAt"] = FormatMicroTime(*member.settles);
  if (!member.owner_kind.empty()) json["ownerKind"] = member.owner_kind;
  return json;
}

Json Encode(const Need& need) {
  Json json{{"kind", kNeedKinds.at(static_cast<int>(need.kind))},
            {"name", need.name},
            {"size", need.size},
            {"needed", need.Needed()}};
  if (need.members) json["members"] = *need.members;
  if (!need.why.empty()) json["message"] = need.why;
  return json;
}

Json Encode(const Hold& hold) {
  Json json{{"uid", hold.uid},
            {"pod", hold.pod},
            {"purpose", kPurposes.at(static_cast<int>(hold.purpose))},
            {"expires", FormatMicroTime(hold.expires)}};
  if (!hold.node.empty()) json["node"] = hold.node;
  return json;
}

Json Encode(const Condition& condition) {
  const char* known_status = condition.status.value_or(false) ? "True" : "False";
  return {{"type", condition.type},
          {"status", condition.status ? known_status : "Unknown"},
          {"reason", condition.reason},
          {"message", condition.message},
          {"lastTransitionTime", FormatTime(condition.since)},
          {"observedGeneration", condition.observed_generation}};
}

template <class T>
Json EncodeList(const std::vector<T>& items) {
  Json list;
  for (const T& item : items) list.push_back(Encode(item));
  return list;
}

}  // namespace

bool ReplicaGroup::Automatic() const { return annotations.Has(kWorkloadAnnotation); }

bool ReplicaGroup::Edited() const {
  return spec.replicas || spec.min_healthy || spec.primary_selector || spec.quorum != QuorumSettings() ||
         spec.probe != ProbeSettings{.secret_name = spec.probe.secret_name};
}

std::vector<std::string> ReplicaGroup::StatefulSets() const {
  auto [kind, workload] = kube::SplitKey(annotations.Get(kWorkloadAnnotation));
  if (kind != kube::kStatefulSets.kind) return {};
  std::vector<std::string> joined = Split(annotations.Get(kStatefulSetsAnnotation), ',');
  if (joined.empty()) joined.push_back(std::move(workload));
  return joined;
}

const Condition* ReplicaGroup::FindCondition(std::string_view type) const {
  const auto found = std::ranges::find(conditions, type, &Condition::type);
  return found == conditions.end() ? nullptr : &*found;
}

Condition ParseCondition(JsonView json) {
  const std::string_view status = json["status"].Text();
  return {json["type"].String(),
          status == "Unknown" ? std::nullopt : std::optional(status == "True"),
          json["reason"].String(),
          json["message"].String(),
          ParseTime(json["lastTransitionTime"].Text()).value_or(WallTime()),
          json["observedGeneration"].Int().value_or(0)};
}

ReplicaGroup ParseReplicaGroup(JsonView json) {
  ReplicaGroup group{kube::ParseObject(json, {"ballast.dev/"})};
  if (const Status read = ReadSpec(json["spec"], group.spec); !read) group.problem = read.error().message;
  for (const JsonView owner : json["metadata"]["ownerReferences"].Items())
    group.owner_uids.push_back(owner["uid"].String());
  const JsonView status = json["status"];
  group.status = ParseQuorumStatus(status);
  for (const JsonView hold : status["holds"].Items()) group.holds.push_back(ParseHold(hold));
  for (const JsonView condition : status["conditions"].Items()) group.conditions.push_back(ParseCondition(condition));
  if (group.status.answered_as.empty()) group.status.answered_as = AnsweredAs(group);
  group.switchover = ParseSwitchoverStatus(status["switchover"]);
  group.operations = ParseOperationStatus(status["operations"]);
  return group;
}

void SetCondition(std::vector<Condition>& conditions, Condition condition, WallTime now) {
  const auto old = std::ranges::find(conditions, condition.type, &Condition::type);
  const bool known = old != conditions.end();
  condition.since =
      known && old->status == condition.status ? old->since : std::chrono::floor<std::chrono::seconds>(now);
  (known ? *old : conditions.emplace_back()) = std::move(condition);
}

std::string StatusPatch(const kube::Object& object, const StatusChange& change) {
  Json status = Json::object();
  if (const auto& quorum = change.quorum) {
    status = {{"observedGeneration", quorum->observed_generation},
              {"voters", OrNull(quorum->voters)},
              {"minHealthy", OrNull(quorum->min_healthy)},
              {"healthyVoters", OrNull(quorum->healthy_voters)},
              {"disruptionsAllowed", quorum->disruptions_allowed},
              {"maxPerDomain", quorum->max_per_domain},
              {"primary", OrNull(quorum->primary)},
              {"members", EncodeList(quorum->members)},
              {"needs", EncodeList(quorum->needs)},
              {"answeredAs", OrNull(quorum->answered_as)},
              {"answeredAfter", OrNull(quorum->answered_after)},
              {"noSwitchover", OrNull(quorum->no_switchover)},
              {"observedAt", FormatTime(quorum->observed_at)}};
  }
  if (change.holds) status["holds"] = EncodeList(*change.holds);
  if (change.conditions) status["conditions"] = EncodeList(*change.conditions);
  if (change.switchover) status["switchover"] = Json::parse(SwitchoverJson(*change.switchover));
  if (change.operations) status["operations"] = Json::parse(OperationsJson(*change.operations));
  return Dump({{"metadata", {{"resourceVersion", object.resource_version}}}, {"status", std::move(status)}});
}

}  // namespace ballast::api
