#include <algorithm>

#include "common/gate/ledger.h"
#include "extender/admission/answer.h"
#include "extender/admission/guards.h"
#include "tests/unit/gate/objects.h"

// From an AdmissionReview to the stored holds and the reply, with no cluster.
namespace ballast::gate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// An API server in memory, which notes each round of calls.
class MemoryLedger : public Ledger {
 public:
  Result<std::vector<groups::Objects>> Read(std::span<const groups::Query> queries) override {
    std::vector<groups::Objects> answers;
    std::string& round = rounds.emplace_back();
    for (const groups::Query& query : queries) {
      round.append(round.empty() ? "" : " ").append(query.kind.plural);
      groups::Objects& objects = answers.emplace_back(truth.List(query.kind, query.ns));
      std::erase_if(objects, [&](const kube::ObjectPtr& object) {
        return query.name.empty() ? !query.selector.Matches(object->labels) : object->name != query.name;
      });
    }
    return answers;
  }
  Status AskMembers(std::span<profiles::Facts* const> /*groups*/) override { return Error{"no member answers"}; }
  std::vector<Status> Write(std::span<const Entry> entries) override {
    rounds.emplace_back("write");
    if (const auto interfere = std::exchange(before_write, nullptr)) interfere();
    std::vector<Status> outcomes;
    for (const Entry& entry : entries) {
      const bool current = truth.Group("shop", entry.group->name)->resource_version == entry.group->resource_version;
      outcomes.push_back(current ? Status() : Error{"conflict", 409});
      if (current) SetHolds(entry.group->name, entry.holds);
    }
    return outcomes;
  }
  void SetHolds(const std::string& name, std::vector<api::Hold> holds) {
    api::ReplicaGroup group = *truth.Group("shop", name);
    group.holds = std::move(holds);
    group.resource_version += "+";
    truth.Put(kube::kReplicaGroups, std::make_shared<const api::ReplicaGroup>(std::move(group)));
  }

  Objects truth;
  std::vector<std::string> rounds;
  std::function<void()> before_write;
};

class GateTest : public testing::Test {
 protected:
  GateTest() {
    truth.AddSet("db", 5, "app: db");
    truth.AddGroup("db", "className: plain");
  }

  // `cache` is the truth unless it is given.
  extender::Admission Evict(const std::string& pod, const std::string& options = "{}", const Objects* cache = nullptr) {
    const auto review = lab::Must(extender::ParseReview(
        fmt::format(R"({{"request":{{"uid":"1","namespace":"shop","name":"{}","object":{{"deleteOptions":{}}}}}}})",
                    pod, options)));
    const Disruption disruption = extender::EvictionIn(review);
    Verdict verdict;
    const Request request = ToJudge(disruption, verdict);
    lab::Must(DecideAndHold(ledger, cache != nullptr ? *cache : Objects(truth), std::array{&request}));
    return extender::Answer(disruption, kube::Pod{{"shop", pod}}, verdict);
  }
  std::vector<std::string> Held(const std::string& group = "db") const {
    std::vector<std::string> pods;
    for (const api::Hold& hold : truth.Group("shop", group)->holds) pods.push_back(hold.pod);
    return pods;
  }
  api::Hold HoldOf(const std::string& pod) const {
    return {pod, pod, api::Hold::Purpose::kEviction, "", truth.Now() + 1s};
  }

  MemoryLedger ledger;
  Objects& truth = ledger.truth;
};

TEST_F(GateTest, AnApprovalReadsTheGroupsThenTheMembersAndThenWrites) {
  EXPECT_EQ(Evict("db-0").refusal_code, 0);
  EXPECT_THAT(ledger.rounds, ElementsAre(testing::AllOf(HasSubstr("replicagroups"), testing::Not(HasSubstr("pods"))),
                                         "pods nodes", "write"));
  EXPECT_EQ(Evict("db-1").refusal_code, 0);
  EXPECT_THAT(Evict("db-2").message, HasSubstr("db-0 was just cleared for eviction"));
  EXPECT_THAT(Held(), ElementsAre("db-0", "db-1"));
}

TEST_F(GateTest, ADryRunAnotherPodsUidAndAPodThatIsGoneLeaveNoHold) {
  EXPECT_EQ(Evict("db-0", R"({"dryRun":["All"]})").refusal_code, 0);
  EXPECT_EQ(Evict("db-0", R"({"preconditions":{"uid":"earlier"}})").refusal_code, 0);
  EXPECT_EQ(Evict("db-9").refusal_code, 0);
  EXPECT_THAT(Held(), ElementsAre());
}

TEST_F(GateTest, AWrongOrEmptyCacheCostsRoundsAndNeverChangesTheAnswer) {
  truth.SetClass("quorum: {enforcement: Warn}");
  const Objects stale = truth;
  const Objects empty;
  truth.SetClass("quorum: {maxUnavailable: 1}");
  truth.AddPod("db-4", "app: db", "StatefulSet", "db", 'b', false);
  for (const Objects* cache : {&stale, &empty}) {
    ledger.rounds.clear();
    EXPECT_THAT(Evict("db-0", "{}", cache).message, HasSubstr("db-4 is not Ready"));
    const auto last = [&](const char* kind) {
      return std::ranges::find_if(ledger.rounds.rbegin(), ledger.rounds.rend(),
                                  [&](const std::string& round) { return round.find(kind) != std::string::npos; });
    };
    EXPECT_LT(last("pods"), last("replicagroups")) << "the pods must be read after the groups";
  }
}

TEST_F(GateTest, AmongManyGroupsAWrittenOneThatTheCacheLacksIsStillFound) {
  for (int i = 0; i < 30; ++i)
    truth.Add(kube::kReplicaGroups,
              fmt::format("metadata: {{namespace: shop, name: g{}, labels: {{ballast.dev/found-by: namespace}}}}", i));
  const Objects stale = truth;
  truth.AddGroup("frozen", "quorum: {maxUnavailable: 0}");
  EXPECT_THAT(Evict("db-0", "{}", &stale).message, HasSubstr("shop/frozen"));
}

TEST_F(GateTest, OneGroupsRefusalLeavesNoHoldInAnother) {
  truth.AddGroup("strict", "quorum: {maxUnavailable: 0}");
  EXPECT_EQ(Evict("db-0").refusal_code, 429);
  EXPECT_THAT(Held(), ElementsAre());
}

TEST_F(GateTest, AHoldThatWasStoredInOneGroupIsTakenBackWhenTheOtherRefusesAfterAConflict) {
  truth.AddGroup("strict", "quorum: {maxUnavailable: 1}");
  ledger.before_write = [&] { ledger.SetHolds("strict", {HoldOf("db-1")}); };
  EXPECT_THAT(Evict("db-0").message, HasSubstr("shop/strict"));
  EXPECT_THAT(Held(), ElementsAre());
  EXPECT_THAT(Held("strict"), ElementsAre("db-1"));
}

TEST_F(GateTest, AnEarlierApprovalsHoldSurvivesARetryThatIsRefused) {
  truth.AddGroup("strict", "quorum: {maxUnavailable: 1}");
  ledger.SetHolds("db", {HoldOf("db-0")});
  ledger.before_write = [&] { ledger.SetHolds("strict", {HoldOf("db-1")}); };
  EXPECT_EQ(Evict("db-0").refusal_code, 429);
  EXPECT_THAT(Held(), ElementsAre("db-0"));
}

TEST_F(GateTest, ABatchSharesItsReadsAndItsWriteAndStopsAtWhatTheGroupCanSpare) {
  std::array<Disruption, 4> disruptions;
  std::array<Verdict, 4> verdicts;
  std::array<Request, 4> requests;
  std::vector<const Request*> batch;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    disruptions.at(i).pods = {{"shop", fmt::format("db-{}", i)}};
    batch.push_back(&(requests.at(i) = ToJudge(disruptions.at(i), verdicts.at(i))));
  }
  lab::Must(DecideAndHold(ledger, Objects(truth), batch));
  EXPECT_EQ(ledger.rounds.size(), 3);
  EXPECT_EQ(std::ranges::count(verdicts, nullptr, &Verdict::Standing), 2);
  EXPECT_THAT(Held(), ElementsAre("db-0", "db-1"));
}

TEST_F(GateTest, APreemptionOfSeveralMembersIsHeldWholeOrNotAtAll) {
  for (const int victims : {3, 2}) {
    Disruption preemption{Disruption::Kind::kPreemption};
    for (int i = 0; i < victims; ++i) preemption.pods.push_back({"shop", fmt::format("db-{}", i)});
    Verdict verdict;
    const Request request = ToJudge(preemption, verdict);
    lab::Must(DecideAndHold(ledger, Objects(truth), std::array{&request}));
    EXPECT_EQ(Held().size(), victims == 3 ? 0 : 2);
  }
}

TEST_F(GateTest, WarnModeAllowsWithAWarningAndStillHolds) {
  truth.SetClass("quorum: {enforcement: Warn, maxUnavailable: 0}");
  const extender::Admission admission = Evict("db-0");
  EXPECT_EQ(admission.refusal_code, 0);
  EXPECT_THAT(admission.warnings, ElementsAre(HasSubstr("Ballast would refuse this eviction")));
  EXPECT_THAT(Held(), ElementsAre("db-0"));
}

}  // namespace
}  // namespace ballast::gate
