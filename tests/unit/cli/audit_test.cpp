#include "cli/output/output.h"
#include "cli/output/ranking.h"
#include "cli/output/shell.h"
#include "common/groups/slips.h"
#include "tests/lab/service.h"
#include "tests/unit/cli/saved.h"

namespace ballast::cli {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Auditing = Saved;

constexpr const char* kByHost = "kubernetes.io/hostname";
constexpr const char* kInZone = "topology.kubernetes.io/zone";

std::vector<std::string> Subjects(const Findings& findings) {
  std::vector<std::string> subjects(findings.size());
  std::ranges::transform(findings, subjects.begin(), &Finding::subject);
  return subjects;
}

TEST_F(Auditing, ASpreadGroupWithABudgetHasNoFinding) {
  AddNodes("a1 b1 c1");
  AddSet("db", "a1 b1 c1");
  AddBudget("db", "db", "maxUnavailable: 1");
  EXPECT_THAT(Subjects(Audited().findings), IsEmpty());
}

TEST_F(Auditing, MovesAStandbyOutOfAZoneThatHoldsAMajority) {
  AddNodes("a1 a2 b1 b2 c1");
  AddNodes("c2", "unschedulable: true");
  AddNodes("c3", "taints: [{key: gpu, effect: NoSchedule}]");
  AddSet("db", "a1 a2 b1", {.primary = "a2", .image = "etcd"});
  const Finding finding = Found("DomainTooImportant").at(0);
  EXPECT_EQ(finding.level, Finding::Level::kProblem);
  EXPECT_THAT(finding.message, HasSubstr("zone=a (db-0, db-1) would leave 1 of the 2"));
  EXPECT_THAT(finding.guess, HasSubstr("looks like etcd"));
  EXPECT_EQ(finding.fix, "move db-0 from a1 to c1 in zone c (no volume pins it)");
  EXPECT_EQ(finding.moves.at(0).warning, "");
}

TEST_F(Auditing, WarnsBeforeAMoveThatDiscardsData) {
  AddNodes("a1 a2 b1 c1");
  AddSet("db", "a1 a2 b1", {.pinned_by = kInZone});
  const MoveRow move = Found("DomainTooImportant").at(0).moves.at(0);
  EXPECT_THAT(move.pinned_by, ElementsAre("data-db-1"));
  EXPECT_THAT(move.warning, HasSubstr("discards the data in data-db-1"));
  EXPECT_THAT(Found("DomainTooImportant").at(0).commands, IsEmpty());
  EXPECT_THAT(Found("DomainTooImportant").at(0).fix, HasSubstr("kubectl ballast replace db-1 -n shop"));
}

TEST_F(Auditing, AZonalVolumeFollowsItsMemberWithinTheZone) {
  AddNodes("a1 a2 a3");
  AddSet("db", "a1 a1 a2", {.pinned_by = kInZone});
  EXPECT_EQ(Found("DomainTooImportant").at(0).fix, "move db-1 from a1 to a3 in zone a (no volume pins it)");
  EXPECT_THAT(Found("SingleZone"), testing::SizeIs(1));
}

TEST_F(Auditing, MendsAGroupThatIsAllOnOneNode) {
  AddNodes("a1 a2 b1 b2 c1 c2");
  AddSet("db", "a1 a1 a1 a1 a1");
  const Finding finding = Found("DomainTooImportant").at(0);
  std::map<std::string, int> arrivals;
  for (const MoveRow& move : finding.moves) ++arrivals[move.to_zone];
  EXPECT_EQ(finding.moves.size(), 3);
  EXPECT_EQ(arrivals["b"] + arrivals["c"], 3);
  EXPECT_LE(std::max(arrivals["b"], arrivals["c"]), 2);
}

TEST_F(Auditing, AsksForAZoneWhereNoMoveHelps) {
  AddNodes("a1 a2 b1 b2");
  AddSet("db", "a1 a2 b1");
  const Finding finding = Found("DomainTooImportant").at(0);
  EXPECT_THAT(finding.moves, IsEmpty());
  EXPECT_THAT(finding.fix, HasSubstr("add a node with another topology.kubernetes.io/zone"));
}

TEST_F(Auditing, AGroupWithNoVoterToSpareIsAProblem) {
  AddNodes("a1 b1 c1");
  AddSet("db", "a1 b1 c1", {.unready = "b1", .image = "etcd"});
  const Finding finding = Found("Degraded").at(0);
  EXPECT_EQ(finding.level, Finding::Level::kProblem);
  EXPECT_THAT(finding.guess, HasSubstr("looks like etcd"));
  EXPECT_THAT(Found("DomainTooImportant"), IsEmpty());
}

TEST_F(Auditing, JudgesBudgets) {
  AddNodes("a1 b1 c1");
  for (const char* name : {"loose", "half", "tight", "twice", "bare", "right"}) AddSet(name, "a1 b1 c1");
  AddBudget("loose", "loose", "minAvailable: 1");
  AddBudget("half", "half", "maxUnavailable: 50%");
  AddBudget("tight", "tight", "minAvailable: 100%");
  AddBudget("one", "twice", "maxUnavailable: 1");
  AddBudget("two", "twice", "maxUnavailable: 1");
  AddBudget("right", "right", "minAvailable: 51%");
  EXPECT_THAT(Subjects(Found("BudgetAllowsTooMuch")), ElementsAre("shop/half", "shop/loose"));
  EXPECT_THAT(Subjects(Found("BudgetBlocksDrains")), ElementsAre("shop/tight"));
  EXPECT_THAT(Subjects(Found("BudgetsOverlap")), ElementsAre("shop/twice"));
  EXPECT_THAT(Subjects(Found("NoBudget")), ElementsAre("shop/bare"));
}

TEST_F(Auditing, NoticesSetsThatLookLikeOneQuorumAndPlansForThem) {
  AddNodes("a1 b1 c1");
  for (const std::string zone : {"a", "b", "c"}) AddSet("zk-" + zone, zone + "1", {.spec = "serviceName: zk"});
  const Finding finding = Found("LooksLikeOneQuorum").at(0);
  EXPECT_THAT(finding.commands, Contains("kubectl -n shop annotate statefulset/zk-b ballast.dev/group=zk"));
  EXPECT_NE(finding.guess, "");
  EXPECT_EQ(Planned()->waves.size(), 3);

  for (const std::string zone : {"a", "b", "c"})
    AddSet("zk-" + zone, zone + "1", {.metadata = "annotations: {ballast.dev/group: zk}", .spec = "serviceName: zk"});
  EXPECT_THAT(Found("LooksLikeOneQuorum"), IsEmpty());
  EXPECT_EQ(Audited().groups.size(), 1);
}

TEST_F(Auditing, FindsAMemberThatNoNodeWouldTakeBack) {
  AddNodes("a1 b1 c1");
  AddNodes("b1", "taints: [{key: gpu, effect: NoSchedule}]");
  AddSet("db", "a1 b1 c1", {.pinned_by = kByHost});
  const Findings findings = Found("NoWayBack");
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].message, HasSubstr("db-1 runs now"));
  EXPECT_EQ(Planned()->blocked.at(0).node, "b1");
}

TEST_F(Auditing, FindsPiledUpPrimariesAndClaimsThatCannotGrow) {
  AddNodes("a1 b1 c1");
  for (const char* name : {"one", "two", "three"}) AddSet(name, "a1 b1 c1", {.pinned_by = kByHost, .primary = "a1"});
  Add("storage.k8s.io/v1", "StorageClass", "metadata: {name: fast}");
  const Findings piles = Found("PrimariesPiledUp");
  ASSERT_THAT(Subjects(piles), ElementsAre("a1"));
  EXPECT_THAT(piles[0].fix, HasSubstr("shop/three to three-1 on b1, shop/two to two-2 on c1"));
  EXPECT_EQ(Found("ClaimCannotGrow").size(), 3);
  Add("storage.k8s.io/v1", "StorageClass", "metadata: {name: fast}, allowVolumeExpansion: true");
  EXPECT_THAT(Found("ClaimCannotGrow"), IsEmpty());
}

TEST_F(Auditing, NamesWhatTheDumpLacksAndDoesNotTakeItForEmpty) {
  AddSet("db", "a1 a2 b1", {.pinned_by = kByHost});
  EXPECT_THAT(Planned().error().message, HasSubstr("the dump holds no Node"));
  AddNodes("a1 a2 b1 c1");
  for (std::size_t at = 0; (at = yaml.find("kind: PersistentVolume,")) != std::string::npos;)
    yaml.insert(at + 6, "Other");
  EXPECT_THAT(Subjects(Found("KindMissing")), ElementsAre("PodDisruptionBudget", "PersistentVolume", "StorageClass"));
  EXPECT_THAT(Found("NoBudget"), IsEmpty());
  const Finding finding = Found("DomainTooImportant").at(0);
  EXPECT_THAT(finding.fix, HasSubstr("whether a volume pins it is not known"));

  Add("policy/v1", "PodDisruptionBudgetList", "items: []");
  EXPECT_THAT(Subjects(Found("NoBudget")), ElementsAre("shop/db"));
}

TEST_F(Auditing, FoldsRoutineAdviceAndPutsTheWorstFirst) {
  AddNodes("a1 a2 b1 c1");
  Add("policy/v1", "PodDisruptionBudgetList", "items: []");
  for (int i = 0; i < 200; ++i) AddSet(fmt::format("db{}", i), i < 195 ? "a1 b1 c1" : "a1 a2 b1");
  Findings findings = Audited().findings;
  Rank(findings);
  Fold(findings);
  ASSERT_THAT(Subjects(findings),
              ElementsAre("shop/db195", "shop/db196", "shop/db197", "shop/db198", "shop/db199", "shop/db0"));
  EXPECT_EQ(findings.back().subjects.size(), 200);
}

TEST_F(Auditing, NamesStayTextInThePageAndInCommands) {
  const std::string name = "<img src=x>\"$(echo run)`echo run`";
  AddNodes("a1 a2 b1 c1");
  AddSet(name, "a1 a2 b1");
  const std::string page = AsHtml(Audited());
  EXPECT_THAT(page, HasSubstr("&#60;img src=x&#62;&#34;"));
  EXPECT_THAT(page, Not(HasSubstr("<img")));
  const std::string command = KubectlOn("shop", "describe", "pod", name);
  EXPECT_EQ(lab::Run({"sh", "-c", R"(kubectl() { printf %s "$4"; }; )" + command}), "pod/" + name);
  EXPECT_EQ(lab::Run({"sh", "-c", "printf %s " + ShellWord("it's\n")}), R"(it's\x0a)");
}

TEST_F(Auditing, APlanNamesWhatSetsItsLengthAndWhatIsBlocked) {
  AddNodes("a1 a2 b1 b2 c1 c2 d1");
  AddSet("db", "a1 b1 c1");
  AddSet("queue", "a2 d1 d1");
  AddBudget("queue", "queue", "maxUnavailable: 2");
  const PlanReport plan = lab::Must(Planned());
  EXPECT_EQ(plan.waves.size(), 3);
  EXPECT_EQ(plan.lower_bound, 3);
  EXPECT_EQ(plan.limited_by.at(0).subject, "shop/db");
  EXPECT_EQ(plan.blocked.at(0).node, "d1");
  EXPECT_THAT(Planned({.zones = {"a"}})->waves, ElementsAre(ElementsAre("a1", "a2")));
  EXPECT_EQ(Planned({.selector = "topology.kubernetes.io/zone in (a, b),!gpu"}, 1)->waves.size(), 4);
  EXPECT_THAT(Planned({.selector = "a in b"}).error().message, HasSubstr("not a label selector"));
}

TEST_F(Auditing, APlanTakesStaticEtcdOneNodeAtATimeAndBlocksWhatItCannotJudge) {
  AddNodes("a1 b1 c1 d1");
  const std::string running = "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";
  for (const char* node : {"a1", "b1", "c1"}) {
    Add("v1", "Pod",
        fmt::format("metadata: {{namespace: kube-system, name: etcd-{0}, labels: {{component: etcd}}, annotations: "
                    "{{kubernetes.io/config.mirror: x}}}}, spec: {{nodeName: {0}}}, {1}",
                    node, running));
  }
  Add("v1", "Pod",
      "metadata: {namespace: shop, name: pg-1, labels: {cnpg.io/cluster: pg, cnpg.io/podRole: instance}, "
      "ownerReferences: "
      "[{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: pg, controller: true}]}, spec: {nodeName: d1}, " +
          running);
  const PlanReport plan = lab::Must(Planned());
  EXPECT_EQ(plan.waves.size(), 3);
  EXPECT_THAT(plan.blocked.at(0).message, HasSubstr("the dump holds no Cluster"));
}

TEST_F(Auditing, APodWhoseStatefulSetIsNotInTheDumpIsNotTakenForHarmless) {
  AddNodes("a1 b1");
  AddSet("db", "a1");
  yaml.insert(yaml.find("StatefulSet"), "Other");
  AddSet("queue", "b1");
  EXPECT_THAT(Subjects(Found("OwnerMissing")), ElementsAre("shop/db-0"));
  EXPECT_EQ(Planned()->blocked.at(0).node, "a1");
}

TEST(Slips, AreNamedWithTheirLikelyIntent) {
  for (const char* key : {"ballast.dev/schedulingclass", "ballast.dev/schedulingClass", "schedulingClass"}) {
    EXPECT_THAT(rules::SlipsOn({{.annotations = {{key, "gold"}}}}),
                ElementsAre(HasSubstr("Did you mean the annotation ballast.dev/scheduling-class=gold?")));
  }
  const kube::Labels naming{{"ballast.dev/scheduling-class", "gold"}};
  EXPECT_THAT(rules::SlipsOn({{.labels = naming}}), ElementsAre(testing::StartsWith("the label")));
  EXPECT_THAT(rules::SlipsOn({.pod_labels = naming}), ElementsAre(testing::StartsWith("the pod template's label")));
  EXPECT_THAT(rules::SlipsOn({{.labels = naming, .annotations = naming}}), IsEmpty());
  EXPECT_THAT(rules::SlipsOn({{.annotations = {{"ballast.dev/group", "x"}, {"scheduling.k8s.io/class", "x"}}}}),
              IsEmpty());
  EXPECT_THAT(rules::SlipsOnNamespace({.annotations = naming}), ElementsAre(HasSubstr("Did you mean the label")));
  EXPECT_THAT(rules::SlipsOnNamespace({.labels = {{"ballast.dev/enabled", "True"}}}),
              ElementsAre(HasSubstr("enabled=true?")));
  for (const char* value : {"true", "false"})
    EXPECT_THAT(rules::SlipsOnNamespace({.labels = {{"ballast.dev/enabled", value}}}), IsEmpty());
  EXPECT_EQ(rules::SuggestClass("three-zone", {"gold", "three-zones"}), "did you mean three-zones?");
  EXPECT_EQ(rules::SuggestClass("silver", {"gold", "three-zones"}), std::nullopt);
}

}  // namespace
}  // namespace ballast::cli
