#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <mutex>
#include <set>

#include "common/base/text.h"
#include "tests/cluster/primary/primary_test.h"
#include "tests/lab/patroni.h"

// Real Patroni with PostgreSQL behind the pods of a StatefulSet, and a client that writes to it.
namespace ballast::lab {

// PostgreSQL refuses to run as root. In a user namespace there is no other user to become, so it gets one of its own.
inline std::vector<std::string> Unprivileged() {
  std::vector<std::string> as_postgres{"setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", "env"};
  if (Must(RunCommand({as_postgres}, 30s)).exit_code == 0) return as_postgres;
  return {"unshare", "--map-user=1000", "--map-group=1000"};
}

// Its pods are Ready at once, as Zalando's are, unless `probed` is set. A member keeps its data when its pod goes.
class Patroni : public Workload {
 public:
  Patroni() {
    std::filesystem::permissions(folder_.Path(), std::filesystem::perms::all);
    Write("kubeconfig", PatroniKubeconfig());
  }
  Patroni(const Patroni&) = delete;
  Patroni& operator=(const Patroni&) = delete;
  ~Patroni() override {
    for (auto& [name, member] : members_) member.Signal(SIGTERM);
    for (auto& [name, member] : members_) member.Wait(30s);
  }

  void Start(const SimulatedPod& pod) override {
    Command command{Unprivileged(),
                    {"KUBECONFIG=" + folder_.Path("kubeconfig"), "HOME=" + folder_.Path(), "PYTHONWARNINGS=ignore"}};
    const PatroniSettings settings{folder_.Path(pod.name), "authentication: {username: admin, password: sesame}",
                                   "loop_wait: 1"};
    command.arguments.insert(command.arguments.end(),
                             {"patroni", Write(pod.name + ".yaml", PatroniYaml(pod, settings))});
    const std::scoped_lock lock(mutex_);
    members_.try_emplace(pod.name, command, folder_.Path(pod.name + ".log"));
  }

  bool Ready(const SimulatedPod& pod) override {
    if (!probed) return true;
    const auto reply = Fetch(fmt::format("http://{}:8008/readiness", pod.ip));
    return reply && reply->status == 200;
  }

  void Stop(const SimulatedPod& pod) override {
    std::unique_lock lock(mutex_);
    const auto member = members_.extract(pod.name);
    lock.unlock();
    if (!member) return;
    member.mapped().Signal(SIGTERM);
    member.mapped().Wait(30s);
  }

  void Signal(const std::string& pod, int number) {
    const std::scoped_lock lock(mutex_);
    members_.at(pod).Signal(number);
  }

  std::string Logs() {
    const std::scoped_lock lock(mutex_);
    std::string logs;
    for (const auto& [name, member] : members_) logs += member.LogTail(15) + "\n\n";
    return logs;
  }

  std::atomic<bool> probed = false;

 private:
  std::string Write(const std::string& name, const std::string& content) const {
    std::string path = folder_.Write(name, content);
    std::filesystem::permissions(path, std::filesystem::perms::others_read, std::filesystem::perm_options::add);
    return path;
  }

  const Folder folder_;
  std::mutex mutex_;
  std::map<std::string, Service> members_;
};

// A client that inserts a row about every 25 ms, through whichever member takes writes.
class RowWriter {
 public:
  explicit RowWriter(std::function<bool(int id)> insert)
      : thread_([this, insert = std::move(insert)](const std::stop_token& stop) {
          for (int id = 0; SleepFor(25ms, stop); ++id) {
            if (!insert(id)) continue;
            const std::scoped_lock lock(mutex_);
            acknowledged_[id] = MonoNow();
          }
        }) {}

  // Returns when it began to wait.
  MonoTime AwaitWrite() {
    const MonoTime from = MonoNow();
    Await("a write", [&] {
      const std::scoped_lock lock(mutex_);
      return !acknowledged_.empty() && acknowledged_.rbegin()->second > from;
    });
    return from;
  }

  struct Report {
    int acknowledged = 0;
    int lost = 0;
    MonoTime::duration longest_pause{};
  };
  // About the rows that were acknowledged since then. `read_ids` gives those that the table has, one to a line.
  Report Finish(MonoTime since, const std::function<std::string()>& read_ids) {
    thread_ = {};
    const std::vector<std::string> rows = Split(read_ids(), '\n');
    const std::set<std::string> stored(rows.begin(), rows.end());
    Report report;
    std::optional<MonoTime> previous;
    for (const auto& [id, at] : acknowledged_) {
      if (at < since) continue;
      ++report.acknowledged;
      report.lost += stored.contains(std::to_string(id)) ? 0 : 1;
      report.longest_pause = std::max(report.longest_pause, at - previous.value_or(at));
      previous = at;
    }
    std::cout << fmt::format("{} rows acknowledged, {} lost; the longest write pause was {:.2f} s\n",
                             report.acknowledged, report.lost, Seconds(report.longest_pause));
    return report;
  }

 private:
  std::mutex mutex_;
  std::map<int, MonoTime> acknowledged_;
  std::jthread thread_;
};

class RealPatroniTest : public PrimaryTest {
 protected:
  void TearDown() override {
    if (HasFailure()) std::cout << patroni->Logs();
    PrimaryTest::TearDown();
  }

  std::string Ip(int member) const { return Kubelet().PodIp(ns, fmt::format("db-{}", member)); }

  static std::optional<std::string> Sql(const std::string& connection, const std::string& statement) {
    const auto ran = RunCommand({{"/usr/lib/postgresql/15/bin/psql", "-XqAt", "-c", statement,
                                  "user=postgres connect_timeout=2 sslmode=disable " + connection}},
                                30s);
    return ran && ran->exit_code == 0 ? std::optional(std::string(Trim(ran->output))) : std::nullopt;
  }
  std::optional<std::string> OnPrimary(const std::string& statement) const {
    return Sql(fmt::format("host={},{},{} target_session_attrs=read-write", Ip(0), Ip(1), Ip(2)), statement);
  }

  void StartThree() {
    scheduler = StartScheduler(TheCluster());
    RegisterWebhooks(TheCluster());
    Kubelet().SetWorkload(ns, patroni);
    WantPrimaryIn("c", "");
    StartSet("db",
             {.replicas = 1, .scheduling_class = "db", .pod = {.labels = "application: patroni, cluster-name: db"}});
    AwaitReason("Placed", "db-0 is on c1");
    Await("the table", [&] { return OnPrimary("create table if not exists rows (id int)").has_value(); });
    Patch(kube::kStatefulSets, "db", "spec: {replicas: 3}");
    AwaitHealthy("db", 3);
    // A standby that is promoted before it streams would leave the old primary on a timeline of its own.
    Await("both standbys to stream",
          [&] { return OnPrimary("select count(*) from pg_stat_replication where state = 'streaming'") == "2"; });
  }

  std::string Call(int member, const std::string& method, const std::string& path, const std::string& body) const {
    return lab::Run({"curl", "-s", "--noproxy", "*", "-u", "admin:sesame", "-X", method, "-d", body,
                     fmt::format("http://{}:8008{}", Ip(member), path)});
  }

  void FailOverTo(int member) const {
    Await("the failover", [&] {
      Call(member, "POST", "/failover", fmt::format(R"({{"candidate":"db-{}"}})", member));
      return Sql("host=" + Ip(member), "select pg_is_in_recovery()") == "f";
    });
  }

  // A node is named after its zone.
  std::string ZoneOf(const std::string& pod) const { return NodeOf(pod).substr(0, 1); }

  void GiveCredentials() const {
    Apply("{apiVersion: v1, kind: Secret, metadata: {name: rest}, stringData: {username: admin, password: sesame}}");
    Annotate(kube::kStatefulSets, "db", "ballast.dev/probe-secret", "rest");
  }

  void MovePrimaryTo(const std::string& pod) const {
    WantPrimaryIn(ZoneOf(pod), kAtOnce);
    AwaitReason("Placed", pod + " is on");
    EXPECT_EQ(Sql("host=" + Kubelet().PodIp(ns, pod), "select pg_is_in_recovery()"), "f");
    AwaitHealthy("db", 3);
  }

  // The process that replays a standby's log, and reconnects it to the primary.
  pid_t Replayer(int member) const {
    const auto pid = Sql("host=" + Ip(member), "select pid from pg_stat_activity where backend_type = 'startup'");
    return static_cast<pid_t>(ParseInt(pid.value()).value());
  }

  RowWriter StartWriter() const {
    return RowWriter([this](int id) { return OnPrimary(fmt::format("insert into rows values ({})", id)).has_value(); });
  }

  // Each change of primary starts a new one.
  int Timeline() const {
    return std::stoi(OnPrimary("select left(pg_walfile_name(pg_current_wal_lsn()), 8)").value(), nullptr, 16);
  }

  struct Rollout {
    int primary_changes = 0;
    RowWriter::Report writes;
  };
  // Changes the template of three members whose primary has the highest ordinal, while a client writes.
  Rollout RollOut(const std::string& strategy, const std::string& class_spec) {
    StartThree();
    GiveCredentials();
    MovePrimaryTo("db-2");
    Await("both standbys to stream",
          [&] { return OnPrimary("select count(*) from pg_stat_replication where state = 'streaming'") == "2"; });
    patroni->probed = true;
    Apply(ClassYaml("db", class_spec));
    const int first_timeline = Timeline();
    RowWriter writer = StartWriter();
    const MonoTime began = writer.AwaitWrite();

    Patch(kube::kStatefulSets, "db",
          fmt::format("spec: {{updateStrategy: {{type: {}, rollingUpdate: null}}, template: {{metadata: {{labels: "
                      "{{version: new}}}}}}}}",
                      strategy));
    Await(
        "three new pods",
        [&] {
          int ready = 0;
          Must(Api().List({kube::kPods, ns, "version=new"},
                          [&](JsonView pod) { ready += kube::ConditionIsTrue(pod, "Ready") ? 1 : 0; }));
          return ready == 3;
        },
        300s);
    writer.AwaitWrite();
    const Rollout rollout{Timeline() - first_timeline,
                          writer.Finish(began, [&] { return OnPrimary("select id from rows").value(); })};
    std::cout << fmt::format("{}: {} changes of primary\n", strategy, rollout.primary_changes);
    return rollout;
  }

  std::shared_ptr<Patroni> patroni = std::make_shared<Patroni>();
};

}  // namespace ballast::lab
