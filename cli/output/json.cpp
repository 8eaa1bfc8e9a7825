#include "common/base/json.h"

#include "cli/output/output.h"

namespace ballast::cli {
namespace {

void Set(Json& json, const char* key, const std::string& text) {
  if (!text.empty()) json[key] = text;
}

void Set(Json& json, const char* key, std::optional<Bytes> bytes) {
  if (bytes) json[key] = bytes->count;
}

Json Encode(const MemberRow& member) {
  Json json{{"name", member.name}, {"primary", member.primary}, {"voter", member.votes}};
  json["healthy"] = !member.problem;
  Set(json, "zone", member.zone);
  Set(json, "node", member.node);
  Set(json, "problem", member.problem.value_or(""));
  return json;
}

Json Encode(const GroupRow& group) {
  Json json{{"namespace", group.ns}, {"name", group.name}, {"profile", group.profile}};
  Set(json, "className", group.class_name);
  Set(json, "primary", group.primary);
  if (group.tally) {
    json["voters"] = group.tally->voters;
    json["minHealthy"] = group.tally->needed;
    if (group.health_known) json["healthyVoters"] = group.tally->healthy;
  }
  json["disruptionsAllowed"] = group.may_go;
  json["notes"] = group.notes;
  Set(json, "application", group.application);
  for (const auto& [name, cover] : group.protection.All()) json["protection"][name] = Name(cover);
  json["members"] = Json::array();
  for (const MemberRow& member : group.members) json["members"].push_back(Encode(member));
  return json;
}

Json Encode(const MoveRow& move) {
  Json json{{"member", move.member}, {"from", move.from}, {"to", move.to}, {"pinnedBy", move.pinned_by}};
  Set(json, "toZone", move.to_zone);
  Set(json, "warning", move.warning);
  return json;
}

Json Encode(const Finding& finding) {
  Json json{{"level", Name(finding.level)}, {"reason", finding.reason}, {"subject", finding.subject}};
  json["message"] = finding.message;
  Set(json, "fix", finding.fix);
  if (!finding.pod_spec.empty()) json["podSpec"] = Json::parse(finding.pod_spec);
  Set(json, "group", finding.group);
  Set(json, "guess", finding.guess);
  for (const MoveRow& move : finding.moves) json["moves"].push_back(Encode(move));
  if (!finding.commands.empty()) json["commands"] = finding.commands;
  if (!finding.subjects.empty()) json["subjects"] = finding.subjects;
  return json;
}

Json Encode(const EvictionRow& row) {
  Json json{{"node", row.node}, {"namespace", row.ns}, {"pod", row.pod}, {"verdict", Name(row.verdict)}};
  Set(json, "group", row.group);
  Set(json, "reason", row.reason);
  Set(json, "message", row.message);
  Set(json, "waitsFor", row.waits_for);
  return json;
}

Json Encode(const ClaimRow& claim) {
  Json json{{"namespace", claim.ns}, {"name", claim.name}};
  Set(json, "capacityBytes", claim.capacity);
  Set(json, "usedBytes", claim.used);
  Set(json, "availableBytes", claim.available);
  Set(json, "limitBytes", claim.limit);
  if (claim.inodes) json["inodes"] = *claim.inodes;
  if (claim.inodes_used) json["inodesUsed"] = *claim.inodes_used;
  if (claim.until_full) json["secondsUntilFull"] = Seconds(*claim.until_full);
  if (claim.until_limit) json["secondsUntilLimit"] = Seconds(*claim.until_limit);
  Set(json, "resizeState", claim.resize_state);
  Set(json, "note", claim.note);
  return json;
}

Json Encode(const PlanReport::Blocked& blocked) {
  Json json{
      {"node", blocked.node}, {"subject", blocked.subject}, {"reason", blocked.reason}, {"message", blocked.message}};
  if (!blocked.others.empty()) json["otherSubjects"] = blocked.others;
  return json;
}

Json Encode(const PlanReport::Demand& demand) {
  return {{"subject", demand.subject},
          {"kind", demand.budget ? "budget" : "group"},
          {"waves", demand.waves},
          {"message", demand.message}};
}

template <class T>
Json EncodeAll(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(Encode(item));
  return list;
}

std::string Indented(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

template <class T>
std::string Document(const char* key, const std::vector<T>& items, Json json = Json::object()) {
  json[key] = EncodeAll(items);
  return Indented(json);
}

}  // namespace

std::string AsJson(const std::vector<GroupRow>& groups) {
  Json json{{"groups", Json::array()}, {"otherApplications", Json::array()}};
  for (const GroupRow& group : groups) json[group.assumed ? "otherApplications" : "groups"].push_back(Encode(group));
  return Indented(json);
}

std::string AsJson(const Findings& findings) { return Document("findings", findings); }

std::string AsJson(const DrainReport& report) {
  Json json{{"clear", report.Clear()}, {"nodes", report.nodes}};
  Set(json, "namespace", report.ns);
  return Document("evictions", report.evictions, std::move(json));
}

std::string AsJson(const UsageReport& report) { return Document("claims", report.claims, {{"errors", report.errors}}); }

std::string AsJson(const AuditReport& report) {
  Json json{{"nodesExamined", report.nodes}, {"groupsExamined", report.groups.size()}};
  Set(json, "namespace", report.ns);
  return Document("findings", report.findings, std::move(json));
}

std::string AsJson(const PlanReport& report) {
  Json json{{"waves", Json::array()}, {"lowerBound", report.lower_bound}};
  for (const std::vector<std::string>& wave : report.waves) json["waves"].push_back({{"nodes", wave}});
  json["limitedBy"] = EncodeAll(report.limited_by);
  json["findings"] = EncodeAll(report.findings);
  Set(json, "namespace", report.ns);
  return Document("blocked", report.blocked, std::move(json));
}

std::string AsJson(const WaitReport& report) {
  return Indented({{"safe", report.obstacles.empty()}, {"nodes", report.nodes}, {"obstacles", report.obstacles}});
}

}  // namespace ballast::cli
