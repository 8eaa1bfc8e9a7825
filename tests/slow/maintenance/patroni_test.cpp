// `replace` and `upgrade` on real Patroni, with a client that writes.

#include "tests/cluster/maintenance/maintenance_test.h"
#include "tests/cluster/primary/real_patroni.h"
#include "tests/lab/provisioner.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;

// A member starts empty when its claim is new.
class PatroniOnClaims final : public Patroni {
 public:
  explicit PatroniOnClaims(kube::Client api) : api_(std::move(api)) {}

  void Start(const SimulatedPod& pod) override {
    const std::string claim = ClaimUidOf(api_, pod);
    {
      const std::scoped_lock lock(claims_mutex_);
      if (claims_.try_emplace(pod.name, claim).first->second != claim) std::filesystem::remove_all(data_ / pod.name);
      claims_[pod.name] = claim;
    }
    Patroni::Start(pod);
  }

  void KeepsDataIn(const std::filesystem::path& folder) {
    const std::scoped_lock lock(claims_mutex_);
    data_ = folder;
  }

 private:
  const kube::Client api_;
  std::mutex claims_mutex_;
  std::filesystem::path data_;
  std::map<std::string, std::string> claims_;
};

class PatroniMaintenance : public RealPatroniTest {
 protected:
  void StartOne() {
    const auto on_claims = std::make_shared<PatroniOnClaims>(Api());
    patroni = on_claims;
    scheduler = StartScheduler(TheCluster());
    RegisterWebhooks(TheCluster());
    Kubelet().SetWorkload(ns, patroni);
    Apply(ClassYaml("db",
                    fmt::format("{}, primary: {{switchoverPolicy: {{enabled: true, beforeDrain: true}}}}", kByZone)));
    StartSet("db", {1, "db", "local", {.labels = "application: patroni, cluster-name: db"}});
    Await("the table", [&] { return OnPrimary("create table if not exists rows (id int)").has_value(); });
    on_claims->KeepsDataIn(std::filesystem::path(OnPrimary("show data_directory").value()).parent_path());
    GiveCredentials();
  }

  void AddStandbys() {
    Patch(kube::kStatefulSets, "db", "spec: {replicas: 3}");
    AwaitHealthy("db", 3);
  }

  const Provisioner local{TheCluster(), "local", kHostLabel};
};

TEST_F(PatroniMaintenance, AStandbyMovesToAnotherZoneThoughEachStepIsInterrupted) {
  StartOne();
  EXPECT_THAT(RunPlugin(TheCluster(), {"replace", "-n", ns, "db-0", "--yes"}).output, HasSubstr("the only copy"));
  AddStandbys();
  AddNodes({"d1"});
  const std::vector<std::string> replace{"replace", "--node", NodeOf("db-1"), "--yes"};
  const std::string old_claim = ClaimUidOf(Api(), {ns, "db-1"});

  const pid_t receiver = std::stoi(Sql("host=" + Ip(2), "select pid from pg_stat_wal_receiver").value());
  ASSERT_EQ(kill(receiver, SIGSTOP), 0);
  EXPECT_TRUE(OnPrimary("create table padding as select generate_series(1, 100000)"));
  const CommandOutput refused = RunPlugin(TheCluster(), replace);
  ASSERT_EQ(kill(receiver, SIGCONT), 0);
  ASSERT_EQ(refused.exit_code, 3);
  EXPECT_THAT(refused.output + refused.errors, HasSubstr("behind"));
  EXPECT_FALSE(Get(kube::kStatefulSets, "db")["metadata"]["annotations"]["ballast.dev/replacing"]);
  Await("db-2 to catch up",
        [&] { return RunPlugin(TheCluster(), {"replace", "-n", ns, "db-1", "--dry-run"}).exit_code == 0; });

  RowWriter writer = StartWriter();
  const MonoTime began = writer.AwaitWrite();
  InterruptAt(TheCluster(), replace, "checked once more");
  // As if it had been cut off between its two deletes.
  Delete(kube::kClaims, "data-db-1");
  InterruptAt(TheCluster(), replace, "deleted its pod");
  InterruptAt(TheCluster(), replace, "Waiting: db-1 ");
  const CommandOutput ran = RunPlugin(TheCluster(), replace);
  ASSERT_EQ(ran.exit_code, 0) << ran.output << ran.errors;

  EXPECT_EQ(NodeOf("db-1"), "d1");
  EXPECT_NE(ClaimUidOf(Api(), {ns, "db-1"}), old_claim);
  EXPECT_EQ(Sql("host=" + Ip(1), "select count(*) from padding"), "100000");
  EXPECT_EQ(Timeline(), 1);
  EXPECT_EQ(writer.Finish(began, [&] { return OnPrimary("select id from rows").value(); }).lost, 0);
}

TEST_F(PatroniMaintenance, AnUpgradeChangesThePrimaryOnceByASwitchover) {
  StartOne();
  AddStandbys();
  RowWriter writer = StartWriter();
  const MonoTime began = writer.AwaitWrite();
  EXPECT_THAT(RunPlugin(TheCluster(), {"drain-check", NodeOf("db-0")}).output, HasSubstr("SwitchoverInProgress"));
  const CommandOutput ran = RunPlugin(TheCluster(), {"upgrade", "--all", "--yes", "--run", "true"});
  std::cout << ran.errors;
  ASSERT_EQ(ran.exit_code, 0);
  writer.AwaitWrite();
  EXPECT_EQ(Timeline(), 2);
  // With switchoverPolicy.enabled, it moves as soon as a standby is on a node that is done.
  ExpectSwitchovers(1, "patroni", "Succeeded", "OutdatedNode");
  EXPECT_EQ(writer.Finish(began, [&] { return OnPrimary("select id from rows").value(); }).lost, 0);
}

// A primary that stops cleanly first sends its whole log to each standby that is connected, and to no other.
TEST_F(RealPatroniTest, AnEvictionLosesRowsOnlyIfNoStandbyIsConnectedWhichBallastRefuses) {
  StartThree();
  const auto fail_over = [&](int row) {
    const std::string primary = Group().status.primary;
    const int timeline = Timeline();
    EXPECT_TRUE(OnPrimary(fmt::format("insert into rows values ({})", row)));
    Kubectl({"cordon", NodeOf(primary)});
    Annotate(kube::kPods, primary, "ballast.dev/allow-disruption-until", FormatTime(WallNow() + 10min));
    Await("the eviction", [&] { return static_cast<bool>(Evict(primary)); });
    Await("a new primary", [&] {
      return OnPrimary("select left(pg_walfile_name(pg_current_wal_lsn()), 8)") == fmt::format("{:08X}", timeline + 1);
    });
    Kubectl({"uncordon", "a1", "b1", "c1"});
    return OnPrimary(fmt::format("select count(*) from rows where id = {}", row));
  };
  EXPECT_EQ(fail_over(1), "1");

  Await("both standbys to stream",
        [&] { return OnPrimary("select count(*) from pg_stat_replication where state = 'streaming'") == "2"; });
  AwaitHealthy("db", 3);
  ASSERT_TRUE(OnPrimary("alter role standby nologin"));
  ASSERT_TRUE(OnPrimary("select pg_terminate_backend(pid, 20000) from pg_stat_replication"));
  EXPECT_FALSE(Evict(Group().status.primary, R"({"dryRun":["All"]})"));
  EXPECT_EQ(fail_over(2), "0");
}

}  // namespace
}  // namespace ballast::lab
