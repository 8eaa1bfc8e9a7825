#include "tests/fuzz/replies.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "common/groups/assess.h"
#include "common/profiles/application.h"
#include "common/profiles/built_in.h"
#include "common/profiles/nats/step_down.h"
#include "common/rules/quorum/report.h"
#include "extender/members/mongodb_client.h"
#include "tests/fuzz/targets.h"

namespace ballast::fuzz {
namespace {

constexpr std::string_view kPassword = "open-sesame";

// Gives its bytes in small pieces, and then ends.
class ScriptedWire final : public profiles::Wire {
 public:
  explicit ScriptedWire(std::string_view bytes) : bytes_(bytes) {}

  Status Write(std::string_view /*bytes*/) override { return {}; }
  Result<std::string> Read() override {
    if (bytes_.empty()) return Error{"it closed the connection"};
    const std::string_view piece = bytes_.substr(0, 61);
    bytes_.remove_prefix(piece.size());
    return std::string(piece);
  }

 private:
  std::string_view bytes_;
};

// Each line answers one call, and the last all further ones. A connection gets the whole script.
class ScriptedMembers final : public profiles::Members {
 public:
  explicit ScriptedMembers(std::string_view script) : whole_(script), script_(script) {}

  Result<http::Response> Send(const api::ReplicaGroup& /*group*/, const kube::Pod& /*pod*/,
                              profiles::Endpoint /*endpoint*/, http::Call call) const override {
    Require(call.target.starts_with('/') && call.target.find_first_of(" \r\n") == std::string::npos,
            "a request names a path and nothing else");
    return http::Response{200, NextLine()};
  }
  Result<JsonDocument> RunMongo(const api::ReplicaGroup& /*group*/, const kube::Pod& /*pod*/,
                                profiles::Endpoint /*endpoint*/, profiles::MongoCommand /*command*/) const override {
    return JsonDocument::Parse(NextLine());
  }
  Result<std::unique_ptr<profiles::Wire>> Connect(const api::ReplicaGroup& /*group*/, const kube::Pod& /*pod*/,
                                                  profiles::Endpoint /*endpoint*/,
                                                  Duration /*timeout*/) const override {
    return std::make_unique<ScriptedWire>(whole_);
  }
  Result<profiles::SecretData> SecretOf(const api::ReplicaGroup& /*group*/, Duration /*timeout*/) const override {
    return profiles::SecretData{{"token", std::string(kPassword)},
                                {"redis-password", std::string(kPassword)},
                                {"root-password", std::string(kPassword)}};
  }

 private:
  std::string NextLine() const {
    const std::scoped_lock lock(mutex_);
    const std::string_view line = script_.substr(0, script_.find('\n'));
    if (line.size() + 1 < script_.size()) script_.remove_prefix(line.size() + 1);
    return std::string(line);
  }

  const std::string_view whole_;
  mutable std::mutex mutex_;
  mutable std::string_view script_;
};

const profiles::Registry& BuiltInProfiles() {
  static const profiles::Registry kRegistry = profiles::BuiltIn();
  return kRegistry;
}

void RequireNoSecret(const profiles::Report& report) {
  std::string shown = report.unknown.value_or("") + report.no_switchover.value_or("");
  for (const rules::Need& need : report.needs) shown += " " + need.name + " " + need.why;
  for (const auto& [uid, member] : report.members) {
    shown += " " + member.problem.value_or("");
    for (const std::string& answer : member.answers) shown += " " + answer;
  }
  Require(shown.find(kPassword) == std::string::npos, "a report shows nothing of the Secret");
}

// The first line is also the pod's status annotation, and the operator's object. The group needs its only pod.
void ProbeOnePod(const profiles::Profile& profile, std::string_view input, bool ready) {
  const std::string_view first = input.substr(0, input.find('\n'));
  const auto node = std::make_shared<const kube::Node>(kube::Node{{.name = "n"}, true});
  api::GroupSpec spec{.profile = profile.name, .selector = kube::LabelSelector(), .target_name = "db"};
  spec.min_healthy = api::MinHealthy{1};
  spec.quorum.allow_fragile_drain = false;
  kube::Pod pod{{.ns = "a", .name = "db-0", .uid = "1", .annotations = {{"status", first}}}};
  const kube::LabelSelector members = BuiltInProfiles().SelectorsOf(spec).at(0);
  for (const kube::Requirement& each : members.requirements)
    pod.labels.Set(each.key, each.values.empty() ? "" : each.values[0]);
  pod.node = "n";
  pod.ip = "127.0.0.1";
  pod.phase = kube::Pod::Phase::kRunning;
  pod.ready = ready;
  profiles::Facts facts{.group = std::make_shared<const api::ReplicaGroup>(api::ReplicaGroup{{"a", "db"}, spec}),
                        .profile = &profile,
                        .pods = {std::make_shared<const kube::Pod>(std::move(pod))},
                        .nodes = {{"n", node}}};
  // The registry would catch an exception, which is what this is here to find.
  if (const auto object = JsonDocument::Parse(first); object && !profile.recognise.operators.empty())
    facts.operator_object = profile.recognise.operators[0].parse(object->Root());
  if (profile.probe.ask)
    facts.report = std::make_shared<const profiles::Report>(profile.probe.ask(facts, ScriptedMembers(input)));
  if (facts.report) RequireNoSecret(*facts.report);
  const rules::Group group = groups::Assess(facts);
  Require(group.unknown.value_or("").find("a fault in Ballast") == std::string::npos ||
              input.find("a fault in Ballast") != std::string_view::npos,
          "no profile throws");
  const api::QuorumStatus status =
      rules::Summarise(rules::Topology({node}), group, [](const std::string&) { return std::nullopt; });
  const int healthy = status.healthy_voters.value_or(0);
  Require(healthy <= (ready ? 1 : 0), "no reply makes a healthy voter of anything but a Ready pod");
  Require(status.disruptions_allowed == 0, "no reply releases a member that the group needs");
  static const std::set<std::string> kReadMore{"galera", "mysql", "patroni", "valkey", "written", "zookeeper"};
  const bool reads_json = profiles::NeedsAnswers(facts) && !kReadMore.contains(profile.name);
  if (reads_json && input.find('{') == std::string_view::npos)
    Require(healthy == 0, "an unreadable reply is not health");
}

}  // namespace

void ProbeReply(std::string_view input) {
  for (const profiles::Profile& profile : BuiltInProfiles().All()) {
    for (const bool ready : {true, false}) ProbeOnePod(profile, input, ready);
  }
}

void ApplicationProfile(std::string_view input) {
  const std::size_t end = std::min(input.find('\n'), input.size());
  const auto spec = JsonDocument::Parse(input.substr(0, end));
  // An author who writes the password into a profile did not get it from the Secret.
  if (!spec || spec->Root().Dump().find(kPassword) != std::string::npos) return;
  const auto object = JsonDocument::Parse(R"({"metadata":{"name":"written"},"spec":)" + spec->Root().Dump() + "}");
  if (!object) return;
  ProbeOnePod(profiles::ParseApplicationProfile(object->Root()).profile, input.substr(std::min(end + 1, input.size())),
              true);
}

void ValkeyWire(std::string_view input) { ProbeOnePod(*BuiltInProfiles().Find("valkey"), input, true); }

void SqlWire(std::string_view input) {
  for (const char* name : {"galera", "mysql"}) ProbeOnePod(*BuiltInProfiles().Find(name), input, true);
}

void NatsWire(std::string_view input) {
  const auto credentials = profiles::Credentials::Of({}, ScriptedMembers(""), {});
  ScriptedWire wire(input);
  const Status asked = profiles::AskNatsToStepDown(wire, *credentials);
  Require(asked || asked.error().message.find(kPassword) == std::string::npos, "the password is withheld");
}

void MongoDbWire(std::string_view input) {
  for (const profiles::Login& login : {profiles::Login(), profiles::Login{"root", std::string(kPassword)}}) {
    ScriptedWire wire(input);
    const auto reply = members::RunMongoCommand(wire, {R"({"isMaster": 1})", login});
    Require(!reply || reply->Root().IsObject(), "a reply is a document");
  }
}

}  // namespace ballast::fuzz
