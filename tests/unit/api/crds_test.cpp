#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <regex>

#include "common/api/application_profile.h"
#include "common/api/replica_group.h"
#include "common/api/scheduling_class.h"
#include "common/base/system/files.h"
#include "extender/admission/pod_patch.h"
#include "tests/lab/await.h"
#include "tests/lab/paths.h"
#include "tests/unit/api/schema.h"

// The CRDs against their parsers and encoders. All cases come from the schemas, so a new field needs nothing here.
namespace ballast::api {
namespace {

using lab::Must;
using testing::ElementsAre;
using testing::IsEmpty;

JsonDocument Document(const Json& json) { return Must(JsonDocument::Parse(Dump(json))); }

// A problem's words are left out: they would differ for two values of which neither is understood.
template <class Parsed>
struct Reading {
  Parsed parsed;
  bool refused = false;

  bool operator==(const Reading&) const = default;
};

Reading<GroupSpec> ReadGroup(const Json& spec) {
  const ReplicaGroup group = ParseReplicaGroup(Document({{"spec", spec}}).Root());
  return {group.spec, group.problem.has_value()};
}

// A class's pod_rules hold its whole spec, so what counts of them is what they do to a pod.
Reading<std::pair<SchedulingClass, std::string>> ReadClass(const Json& spec) {
  SchedulingClass parsed = ParseSchedulingClass(Document({{"spec", spec}}).Root());
  const bool refused = std::exchange(parsed.problem, std::nullopt).has_value();
  std::string patch = Must(extender::PodPatch({}, {.class_specs = std::exchange(parsed.pod_rules, {})}));
  return {{std::move(parsed), std::move(patch)}, refused};
}

Reading<ApplicationSpec> ReadProfile(const Json& spec) {
  ApplicationSpec parsed = ParseApplicationSpec(Document(spec).Root());
  const bool refused = std::exchange(parsed.problem, std::nullopt).has_value();
  return {std::move(parsed), refused};
}

// "0" is a name, a number, a size and a duration, and "/0" is a path and a pointer.
std::vector<Json> TrialValues(const Json& schema) {
  if (schema.contains("enum")) return schema["enum"];
  if (schema.value("type", "") == "boolean") return {true, false};
  if (schema.value("type", "") == "string") return {"0", "1s", "/0", "/1"};
  return {schema.value("minimum", 1), schema.value("minimum", 1) + 1};
}

// One field may hide another, or be of use only beside it, so each value is read in several surroundings.
auto ReadingsOf(const schema::Leaf& leaf, const Json& value, auto read) {
  std::vector<decltype(read(value))> readings;
  using enum schema::Surroundings::Extent;
  for (const auto extent : {kRequired, kAlsoStringsBesideIt, kEveryProperty}) {
    for (const char* text : {"0", "/0"}) readings.push_back(read(leaf.within(value, {extent, text})));
  }
  return readings;
}

// The properties that change nothing, and the values of enums that are taken for another or for nonsense.
std::vector<std::string> Unread(const Json& spec_schema, auto read) {
  std::vector<std::string> unread;
  for (const schema::Leaf& leaf : schema::Leaves(spec_schema)) {
    const bool is_enum = leaf.schema.contains("enum");
    std::vector<decltype(ReadingsOf(leaf, {}, read))> distinct;
    for (const Json& value : TrialValues(leaf.schema)) {
      auto readings = ReadingsOf(leaf, value, read);
      const bool repeats = std::ranges::count(distinct, readings) > 0;
      const bool always_refused = std::ranges::all_of(readings, [](const auto& each) { return each.refused; });
      if (is_enum && (repeats || (always_refused && readings == ReadingsOf(leaf, "Nonsense", read))))
        unread.push_back(leaf.path + "=" + value.get<std::string>());
      if (!repeats) distinct.push_back(std::move(readings));
    }
    if (!is_enum && distinct.size() < 2) unread.push_back(leaf.path);
  }
  return unread;
}

Json Rewritten(const Json& status) {
  const ReplicaGroup group = ParseReplicaGroup(Document({{"status", status}}).Root());
  const StatusChange all{group.status, group.holds, group.conditions, group.switchover, group.operations};
  return Json::parse(StatusPatch(group, all)).at("status");
}

// The values that `before` has and `after` has not. A flag may be left out when it is false.
std::vector<std::string> Lost(const Json& before, const Json& after) {
  const auto time = [](const Json& json) { return ParseTime(json.is_string() ? json.get<std::string>() : ""); };
  const Json had = before.flatten();
  const Json has = after.flatten();
  std::vector<std::string> lost;
  for (const auto& field : had.items()) {
    const Json now = has.value(field.key(), Json());
    const bool same = now == field.value() || (time(now) && time(now) == time(field.value())) ||
                      (now.is_null() && field.value() == false);
    if (!same) lost.push_back(field.key() + "=" + field.value().dump());
  }
  return lost;
}

// Enough for the longest enum.
int VariantsOf(const Json& status_schema) {
  std::size_t most = 8;
  for (const schema::Leaf& leaf : schema::Leaves(status_schema))
    most = std::max(most, leaf.schema.value("enum", Json()).size());
  return static_cast<int>(most);
}

TEST(Crds, EveryPropertyOfAGroupsSpecIsRead) {
  EXPECT_THAT(Unread(schema::Of(kube::kReplicaGroups, "spec"), ReadGroup), IsEmpty());
}

TEST(Crds, EveryPropertyOfAClassIsRead) {
  EXPECT_THAT(Unread(schema::Of(kube::kSchedulingClasses, "spec"), ReadClass), IsEmpty());
}

TEST(Crds, EveryPropertyOfAProfileIsRead) {
  EXPECT_THAT(Unread(schema::Of(kApplicationProfiles, "spec"), ReadProfile), IsEmpty());
}

TEST(Crds, AGroupsStatusIsReadWholeAndWrittenAsTheSchemaSays) {
  const Json status = schema::Of(kube::kReplicaGroups, "status");
  EXPECT_THAT(schema::Misfits(Rewritten(Json::object()), status), IsEmpty());
  for (int variant = 0; variant < VariantsOf(status); ++variant) {
    const Json sample = schema::Sample(status, variant);
    const Json written = Rewritten(sample);
    ASSERT_THAT(schema::Misfits(written, status), IsEmpty());
    ASSERT_THAT(Lost(sample, written), IsEmpty());
    ASSERT_EQ(Rewritten(written), written);
  }
}

TEST(Crds, AProfilesStatusIsReadWholeAndWrittenAsTheSchemaSays) {
  const Json status = schema::Of(kApplicationProfiles, "status");
  for (int variant = 0; variant < VariantsOf(status); ++variant) {
    const Json sample = schema::Sample(status, variant);
    const Condition condition = ParseCondition(Document(sample)["conditions"].At(0));
    const Json written = Json::parse(StatusPatch({}, {.conditions = std::vector{condition}})).at("status");
    ASSERT_THAT(schema::Misfits(written, status), IsEmpty());
    ASSERT_THAT(Lost(sample, written), IsEmpty());
  }
}

TEST(Crds, ADrainRequestIsWrittenAsTheSchemaSays) {
  const Json written = Json::parse(DrainRequestPatch({"uid"})).at("status");
  EXPECT_THAT(schema::Misfits(written, schema::Of(kube::kReplicaGroups, "status")), IsEmpty());
}

// No sample can reach a field that the schemas lack, and an encoder may leave it out while it is empty.
TEST(Crds, EveryKeyThatTheCodeLooksUpIsInASchema) {
  std::string schemas;
  for (const kube::Resource& kind : {kube::kReplicaGroups, kube::kSchedulingClasses, kApplicationProfiles})
    schemas += Dump(schema::Crd(kind));
  const std::regex lookup(R"re((\["metadata"\])?\[("\w+")\])re");
  for (const auto& file : std::filesystem::directory_iterator(lab::SourcePath("common/api"))) {
    // These read discovery, and an annotation.
    if (file.path().stem() == "revision" || file.path().stem() == "replacement") continue;
    const std::string code = Must(ReadFile(file.path()));
    for (std::sregex_iterator key(code.begin(), code.end(), lookup), end; key != end; ++key) {
      EXPECT_TRUE((*key)[1].matched || schemas.find(key->str(2) + ":{") != std::string::npos)
          << key->str(2) << " in " << file.path();
    }
  }
}

TEST(Crds, TheseTestsNoticeAPropertyOrAValueThatOnlyTheSchemaHas) {
  Json spec = schema::Of(kube::kReplicaGroups, "spec");
  spec["properties"]["quorum"]["properties"]["deletes"]["enum"].push_back("Sometimes");
  spec["properties"]["quorum"]["properties"]["novel"] = {{"type", "integer"}};
  spec["properties"]["selector"]["properties"]["matchExpressions"]["items"]["properties"]["operator"]["enum"].push_back(
      "Near");
  EXPECT_THAT(Unread(spec, ReadGroup),
              ElementsAre(".quorum.deletes=Sometimes", ".quorum.novel", ".selector.matchExpressions[].operator=Near"));

  Json status = schema::Of(kube::kReplicaGroups, "status");
  const Json written = Rewritten(schema::Sample(status, 0));
  status["properties"]["novel"] = {{"type", "integer"}};
  const Json sample = schema::Sample(status, 0);
  EXPECT_THAT(Lost(sample, Rewritten(sample)), ElementsAre(testing::StartsWith("/novel=")));
  status["properties"].erase("holds");
  status["properties"]["observedGeneration"]["type"] = "string";
  EXPECT_THAT(schema::Misfits(written, status),
              ElementsAre(testing::StartsWith(".holds "), testing::StartsWith(".observedGeneration ")));
}

}  // namespace
}  // namespace ballast::api
