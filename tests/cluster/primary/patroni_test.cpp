#include "tests/cluster/primary/real_patroni.h"

// Real Patroni with PostgreSQL. The tests hold for Patroni 3 and 4.
namespace ballast::lab {
namespace {

std::int64_t MajorVersion() {
  const std::string printed = Run({"patroni", "--version"});
  return ParseInt(Split(Split(printed, ' ').at(1), '.').at(0)).value();
}

TEST_F(RealPatroniTest, AfterAFailoverThePrimaryReturnsOnceAndNoAcknowledgedRowIsLost) {
  StartThree();
  RowWriter writer = StartWriter();

  FailOverTo(1);
  AwaitReason("ReportOnly", "would move it to db-0");
  const MonoTime settled = writer.AwaitWrite();

  // db-0 goes on receiving the log, and replays none of it.
  const pid_t replayer = Replayer(0);
  ASSERT_EQ(kill(replayer, SIGSTOP), 0);
  WantPrimaryIn("c", "maxLagBytes: 1k");
  AwaitReason("Lagging", "db-0 is more than 1k behind");
  ASSERT_EQ(kill(replayer, SIGCONT), 0);
  WantPrimaryIn("c", "enabled: true, minObservationWindow: 2s, cooldown: 3s");
  AwaitReason("BackingOff", "Patroni answered 401");
  GiveCredentials();
  Await("the old primary to stop taking writes",
        [&] { return Sql("host=" + Ip(1), "select pg_is_in_recovery()") != "f"; });
  extender->Stop(SIGKILL);
  StartExtender();
  AwaitReason("Placed", "db-0 is on c1");
  writer.AwaitWrite();
  AwaitHealthy("db", 3);
  AwaitAnotherLook();

  EXPECT_EQ(Group().switchover.last_attempt.value().result, api::SwitchoverResult::kSucceeded);
  EXPECT_EQ(Timeline(), 3);
  EXPECT_EQ(writer.Finish(settled, [&] { return Sql("host=" + Ip(0), "select id from rows").value(); }).lost, 0);
}

TEST_F(RealPatroniTest, ARolloutChangesThePrimaryOnceByASwitchoverAndLosesNoAcknowledgedRow) {
  const Rollout rollout = RollOut("OnDelete", "rollout: {enabled: true}");
  EXPECT_EQ(rollout.primary_changes, 1);
  EXPECT_GT(rollout.writes.acknowledged, 0);
  EXPECT_EQ(rollout.writes.lost, 0);
  AwaitCondition("db", "RolledOut", "True");
  ExpectSwitchovers(1, "patroni", "Succeeded", "Rollout");
  EXPECT_THAT(Group().operations.last.value().members, testing::ElementsAre("db-2"));
}

TEST_F(RealPatroniTest, WithAnEmptyClassTheStatefulSetsOwnRolloutWaitsForSwitchovers) {
  const Rollout rollout = RollOut("RollingUpdate", "nodeSelector: {}");
  // The primary is the first to be replaced, so its successor is outdated too. That is the last to be replaced.
  EXPECT_EQ(rollout.primary_changes, 2);
  EXPECT_GT(rollout.writes.acknowledged, 0);
  EXPECT_EQ(rollout.writes.lost, 0);
  ExpectSwitchovers(2, "patroni", "Succeeded", "Drain");
}

TEST_F(RealPatroniTest, StandbysThatDivergedInAFailoverCountOnlyOnceTheyAreCopiedAgain) {
  StartThree();
  // db-1 alone misses the commit that locks it out, and is then promoted.
  const pid_t replayer = Replayer(1);
  ASSERT_EQ(kill(replayer, SIGSTOP), 0);
  EXPECT_EQ(
      OnPrimary("select pg_terminate_backend(pid, 20000) from pg_stat_replication where application_name = 'db-1'"),
      "t");
  EXPECT_TRUE(OnPrimary("alter role standby nologin"));
  ASSERT_EQ(kill(replayer, SIGCONT), 0);
  FailOverTo(1);
  // Before Patroni 3.1, only their timeline gives them away.
  const std::string diverged = "is not on the primary's timeline";
  const std::string cut_off = "is not replicating";
  Await("both to be named", [&] {
    return std::ranges::count_if(Group().status.members, [&](const api::MemberStatus& member) {
             return member.problem == diverged || member.problem == cut_off;
           }) == 2;
  });
  EXPECT_THAT(Evict("db-1"), testing::AnyOf(IsRefusedWith(diverged), IsRefusedWith(cut_off)));

  for (const int member : {0, 2}) {
    Await("a fresh copy to be ordered", [&] {
      return Call(member, "POST", "/reinitialize", R"({"force":true})").find("reinitialize started") !=
             std::string::npos;
    });
  }
  AwaitHealthy("db", 3);
}

TEST_F(RealPatroniTest, ThePrimaryGoesOnlyWhenAStandbyWouldTakeOver) {
  StartThree();
  const auto answer = [&] { return Evict("db-0", R"({"dryRun":["All"]})"); };
  const auto signal = [&](const std::vector<pid_t>& processes, int number) {
    for (const pid_t process : processes) ASSERT_EQ(kill(process, number), 0);
  };
  std::vector<pid_t> receivers;
  for (const int member : {1, 2})
    receivers.push_back(std::stoi(Sql("host=" + Ip(member), "select pid from pg_stat_wal_receiver").value()));

  // The annotations of a Patroni that hangs stay as they were.
  for (const char* standby : {"db-1", "db-2"}) patroni->Signal(standby, SIGSTOP);
  EXPECT_THAT(answer(), IsRefusedFor("QuorumWouldBeLost"));
  for (const char* standby : {"db-1", "db-2"}) patroni->Signal(standby, SIGCONT);
  Await("the standbys to count again", [&] { return static_cast<bool>(answer()); });

  signal(receivers, SIGSTOP);
  EXPECT_TRUE(OnPrimary("insert into rows select generate_series(1, 100000)"));
  EXPECT_THAT(answer(), IsRefusedFor("NoSuccessor"));
  signal(receivers, SIGCONT);

  Await("the eviction", [&] { return static_cast<bool>(Evict("db-0")); });
  Await("a write on the next timeline", [&] {
    return OnPrimary("select left(pg_walfile_name(pg_current_wal_lsn()), 8)") > "00000001" &&
           OnPrimary("insert into rows values (0)");
  });
  EXPECT_EQ(OnPrimary("select count(*) from rows where id > 0"), "100000");
}

TEST_F(RealPatroniTest, SynchronousModeKeepsAStandbyAndOnlyASynchronousOneIsPromoted) {
  StartThree();
  GiveCredentials();
  EXPECT_EQ(Group().status.min_healthy, 1);
  Call(0, "PATCH", "/config", R"({"synchronous_mode":true,"synchronous_mode_strict":true})");
  Await("a standby to be needed", [&] { return Group().status.min_healthy == 2; });
  std::string synchronous;
  Await("a synchronous standby", [&] {
    synchronous = OnPrimary("select application_name from pg_stat_replication where sync_state = 'sync'").value_or("");
    return !synchronous.empty();
  });
  const std::string other = synchronous == "db-1" ? "db-2" : "db-1";

  WantPrimaryIn(ZoneOf(other), kAtOnce);
  AwaitReason("NoCandidate", other + " is not a synchronous standby");
  MovePrimaryTo(synchronous);
  ExpectSwitchovers(1, "patroni", "Succeeded");

  // From 4 on, any standby can confirm a commit, and each may be promoted.
  if (MajorVersion() >= 4) {
    Call(0, "PATCH", "/config", R"({"synchronous_mode":"quorum"})");
    Await("a quorum of standbys",
          [&] { return OnPrimary("select count(*) from pg_stat_replication where sync_state = 'quorum'") == "2"; });
    MovePrimaryTo(other);
    EXPECT_EQ(Group().status.min_healthy, 2);
  }

  SetReady("db-0", "false");
  AwaitHealthy("db", 2);
  EXPECT_THAT(Evict("db-1"), IsRefusedWith("needs 2"));
}

}  // namespace
}  // namespace ballast::lab
