#include "common/profiles/application.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/base/yaml.h"
#include "common/profiles/built_in.h"
#include "common/profiles/data.h"
#include "common/profiles/http/http_probe.h"
#include "common/profiles/readings.h"

namespace ballast::profiles {
namespace {

using SpecPtr = std::shared_ptr<const api::ApplicationSpec>;

void DescribeBySpec(const api::ApplicationSpec& spec, const Facts& facts, rules::Reading& reading) {
  spec.probe || spec.problem ? DescribeByMemberList(facts, reading) : DescribeByReadiness(facts, reading);
  if (spec.min_healthy) reading.Require(*spec.min_healthy);
  const auto has_shards = [](const api::ProbeRequest& request) { return !request.shards.empty(); };
  const bool sharded = spec.probe && std::ranges::any_of(spec.probe->requests, has_shards);
  if (spec.quorum.max_unavailable || sharded) {
    std::erase_if(reading.needs, [](const rules::Need& need) { return need.kind == rules::Need::Kind::kCopies; });
    if (!facts.report || !facts.report->knows_shards)
      reading.needs.push_back(rules::FewCopies(spec.quorum.max_unavailable.value_or(1)));
  }
  // A single member never gets the further copies that its shards ask for.
  if (sharded && reading.PlannedVoters() <= 1 && reading.members.size() <= 1) {
    std::erase_if(reading.needs,
                  [](const rules::Need& need) { return need.kind == rules::Need::Kind::kCopySet && need.why.empty(); });
  }
  reading.static_members = spec.probe && std::ranges::any_of(spec.probe->requests, [](const auto& request) {
                             return std::ranges::any_of(request.lists, &api::ListReading::changes_at_restart);
                           });
  reading.handover.steps_down = spec.probe && spec.probe->step_down;
  if (!reading.handover.steps_down) {
    reading.handover.unsupported =
        spec.no_switchover.empty() ? "its ApplicationProfile has no stepDown" : spec.no_switchover;
  } else if (spec.probe->step_down->needs_login && facts.group->spec.probe.secret_name.empty()) {
    reading.handover.unsupported = "its step-down needs a login. Name a Secret in spec.probe.secretName";
  }
}

Probe ProbeOf(const std::string& name, const SpecPtr& spec) {
  Probe probe{
      .describe = [spec](const Facts& facts, rules::Reading& reading) { DescribeBySpec(*spec, facts, reading); }};
  if (spec->problem) {
    probe.ask = [why = fmt::format("ApplicationProfile {} cannot be used: {}", name, *spec->problem)](
                    const Facts&, const Members&) { return Report{.unknown = why}; };
  } else if (spec->probe) {
    probe.ask = [spec](const Facts& facts, const Members& members) {
      return AskOverHttp(*spec->probe, facts, members);
    };
    probe.lists_members = std::ranges::any_of(spec->probe->requests, [](const api::ProbeRequest& request) {
      return std::ranges::any_of(request.lists, &api::ListReading::membership);
    });
    probe.names_cluster = std::ranges::any_of(
        spec->probe->requests, [](const api::ProbeRequest& request) { return request.cluster.has_value(); });
  }
  return probe;
}

Profile ProfileFrom(const std::string& name, const api::ApplicationSpec& spec) {
  const auto kept = std::make_shared<const api::ApplicationSpec>(spec);
  Profile profile{name, {.ways = spec.recognise}, ProbeOf(name, kept), {}, spec.quorum.one_domain_at_a_time};
  if (spec.probe && spec.probe->step_down) {
    profile.promote.request = [kept](const Facts& facts, const Members& members, const rules::Member& from,
                                     const rules::Member& /*to*/) {
      return StepDownOverHttp(*kept->probe, facts, members, *from.pod);
    };
  }
  return profile;
}

}  // namespace

ApplicationProfile ParseApplicationProfile(JsonView json) {
  ApplicationProfile object{kube::ParseObject(json)};
  api::ApplicationSpec spec = api::ParseApplicationSpec(json["spec"]);
  static const Registry kBuiltIn = BuiltIn();
  if (kBuiltIn.Find(object.name) != nullptr && !GivesWayToWritten(object.name))
    spec = {.problem = "a built-in profile has this name, so give it another, such as my-" + object.name};
  object.profile = ProfileFrom(object.name, spec);
  object.problem = spec.problem;
  for (const JsonView condition : json["status"]["conditions"].Items())
    object.conditions.push_back(api::ParseCondition(condition));
  return object;
}

bool GivesWayToWritten(std::string_view name) { return name == "galera" || name == "minio" || name == "mysql"; }

std::map<std::string_view, std::string_view> BuiltInManifests() {
  std::map<std::string_view, std::string_view> files = DataFiles();
  files.erase("catalogue");
  return files;
}

std::vector<Profile> DescribedProfiles() {
  std::vector<Profile> profiles;
  for (const auto& [name, yaml] : BuiltInManifests()) {
    const api::ApplicationSpec spec = api::ParseApplicationSpec(ParseYaml(yaml)->at(0)["spec"]);
    if (spec.problem) throw std::logic_error(fmt::format("the built-in profile {}: {}", name, *spec.problem));
    profiles.push_back(ProfileFrom(std::string(name), spec));
  }
  return profiles;
}

}  // namespace ballast::profiles
