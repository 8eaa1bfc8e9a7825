#include <fmt/core.h>

#include "tests/cluster/volumes/volume_test.h"
#include "tests/lab/ballast.h"

namespace ballast::lab {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using InitialSize = VolumeTest;

std::string ClaimYaml(const std::string& name, const std::string& size, const std::string& labels,
                      const std::string& limit = {}, const std::string& group_by = "app") {
  return fmt::format(R"({{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {}, labels: {{{}}},
      annotations: {{resize.topolvm.io/initial-resize-group-by: '{}', {}: '{}'}}}},
      spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {}}}}}}}}})",
                     name, labels, group_by, kLimit, limit, size);
}

TEST_F(InitialSize, ANewClaimStartsAsLargeAsItsGroupWithinItsLimit) {
  Apply(ClaimYaml("large", "20Gi", "app: db"));
  Apply(ClaimYaml("small", "16Gi", "app: db"));
  Apply(ClaimYaml("other-group", "30Gi", "app: web"));
  TheCluster().Apply(ClaimYaml("other-namespace", "40Gi", "app: db"), "default");
  Extender extender(TheCluster());
  extender.AwaitReady();
  RegisterWebhooks(TheCluster());

  struct Row {
    std::string name;
    std::string size;
    std::string labels;
    std::string limit;
    std::string expected;
    std::string group_by = "app";
  };
  const std::vector<Row> rows{
      {"raised", "10Gi", "app: db", "100Gi", "20Gi"},       {"typed", "10Gi", "app: db", " 100 Gi", "20Gi", " app "},
      {"capped", "10Gi", "app: db", "12Gi", "12Gi"},        {"no-limit", "10Gi", "app: db", "", "10Gi"},
      {"no-group", "10Gi", "app: db", "100Gi", "10Gi", ""}, {"first", "10Gi", "app: new", "100Gi", "10Gi"},
      {"larger", "50Gi", "app: web", "100Gi", "50Gi"},      {"never-lowered", "60Gi", "app: web", "20Gi", "60Gi"}};
  for (const Row& row : rows) {
    Apply(ClaimYaml(row.name, row.size, row.labels, row.limit, row.group_by));
    EXPECT_EQ(Request(row.name), row.expected) << row.name;
  }

  const auto refusal = [this](const std::string& yaml) {
    const Status applied = TheCluster().TryApply(yaml, ns);
    return applied ? "" : applied.error().message;
  };
  EXPECT_THAT(refusal(ClaimYaml("unlabelled", "1Gi", "", "10Gi")), HasSubstr("\"app\" names a label"));
  EXPECT_THAT(refusal(ClaimYaml("bad-limit", "1Gi", "app: db", "10GB")),
              AllOf(HasSubstr(kLimit), HasSubstr("\"10Gi\"")));
  RemoveWebhooks(TheCluster());
  Must(Api().Delete({kube::kClaims, "default", "other-namespace"}));
}

}  // namespace
}  // namespace ballast::lab
