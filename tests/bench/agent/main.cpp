// ballast-agent against node_exporter's filesystem collector, on the same mounts and in turn.

#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "common/base/flags.h"
#include "common/base/json.h"
#include "common/base/system/program.h"
#include "common/kube/quantity.h"
#include "tests/bench/samples.h"
#include "tests/lab/agent.h"
#include "tests/lab/await.h"
#include "tests/lab/relay.h"
#include "tests/lab/storage_driver.h"

namespace ballast::lab {
namespace {

constexpr int kExporterPort = 9100;
// Far more often than Prometheus scrapes, but not so often that caches stay warm.
constexpr Duration kScrapeGap = 50ms;

struct Settings {
  int volumes = 100;
  int namespaces = 1;
  int rounds = 5;
  int scrapes = 60;
  int crossings = 100;
  Duration idle = 10s;
  std::string agent = BinaryPath("ballast-agent");
};

struct Figures {
  Samples scrape_ms;
  Samples memory_mib;
  Samples peak_memory_mib;
  Samples own_memory_mib;
  Samples idle_percent;
};

// A bare client, so that its own cost does not hide the server's.
double TimeScrape(int port, std::string& reply) {
  constexpr std::string_view kRequest = "GET /metrics HTTP/1.1\r\nHost: bench\r\nConnection: close\r\n\r\n";
  reply.clear();
  std::array<char, 64 << 10> piece;
  const MonoTime start = MonoNow();
  const Descriptor connection = Connect(port);
  send(*connection, kRequest.data(), kRequest.size(), MSG_NOSIGNAL);
  for (ssize_t size = 0; (size = recv(*connection, piece.data(), piece.size(), 0)) > 0;)
    reply.append(piece.data(), size);
  return Seconds(MonoNow() - start) * 1000;
}

void MeasureServer(Service& server, int port, const std::string& series, const Settings& settings, Figures& figures) {
  std::string reply;
  Await("every volume to show", [&] {
    TimeScrape(port, reply);
    return std::ranges::count_if(Split(reply, '\n'),
                                 [&](const std::string& line) { return line.starts_with(series); }) >= settings.volumes;
  });
  Samples scrapes;
  for (int i = 0; i < settings.scrapes; ++i) {
    SleepFor(kScrapeGap, {});
    scrapes.Add(TimeScrape(port, reply));
  }
  figures.scrape_ms.Add(scrapes.Median());
  figures.memory_mib.Add(InMib(server.Memory("VmRSS")));
  figures.peak_memory_mib.Add(InMib(server.Memory("VmHWM")));
  figures.own_memory_mib.Add(InMib(server.Memory("RssAnon")));
}

class Bench {
 public:
  explicit Bench(Settings settings) : settings_(std::move(settings)) {
    driver_.AddClass();
    for (int i = 0; i < settings_.namespaces; ++i) {
      cluster_.Apply(fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}}}}}", Spec(i).ns));
    }
    cluster_.Controllers().Stop(SIGKILL);
    for (int i = 0; i < settings_.volumes; ++i) AddPodAndMount(i);
  }

  void Compare() {
    Figures ours;
    Figures theirs;
    for (int round = 1; round <= settings_.rounds; ++round) {
      fmt::print(stderr, "round {} of {}\n", round, settings_.rounds);
      MeasureAgent(ours);
      Service exporter(
          {{"prometheus-node-exporter", "--collector.disable-defaults", "--collector.filesystem",
            "--collector.filesystem.mount-points-exclude=^/(dev|proc|run|sys)($|/)", "--web.disable-exporter-metrics",
            fmt::format("--web.listen-address=127.0.0.1:{}", kExporterPort)}},
          folder_.Path("node-exporter.log"));
      MeasureServer(exporter, kExporterPort, "node_filesystem_size_bytes", settings_, theirs);
    }
    fmt::print("{} opted-in volumes in {} namespaces; median (range) of {} rounds\n", settings_.volumes,
               settings_.namespaces, settings_.rounds);
    constexpr std::string_view kRow = "{:<24}{:<28}{:<28}{}\n";
    fmt::print(kRow, "", "ballast-agent", "node_exporter", "ratio");
    const auto row = [&](const char* name, Samples Figures::* field) {
      fmt::print(kRow, name, (ours.*field).Summary(), (theirs.*field).Summary(),
                 fmt::format("{:.2f}", (ours.*field).Median() / (theirs.*field).Median()));
    };
    row("scrape, ms", &Figures::scrape_ms);
    row("resident, MiB", &Figures::memory_mib);
    row("of that anonymous, MiB", &Figures::own_memory_mib);
    row("peak resident, MiB", &Figures::peak_memory_mib);
    fmt::print(kRow, "sampling, % of a core", ours.idle_percent.Summary(), "", "");
  }

  // One at a time and at a random moment, since each patch brings the agent's next round forward.
  void TimeCrossings() {
    const Service agent = StartAgent();
    Samples seconds;
    const int crossings = std::min(settings_.crossings, settings_.volumes);
    for (int i = 0; i < crossings; ++i) {
      SleepFor(Between(200ms, 1200ms), {});
      const VolumeSpec spec = Spec(i);
      Fill(MountPoint(spec), MiB(1));
      const MonoTime crossed = MonoNow();
      Await("a larger request", [&] {
        const auto claim = Must(cluster_.Api().Get({kube::kClaims, spec.ns, spec.claim}));
        return claim["spec"]["resources"]["requests"]["storage"].Text() == "1Gi";
      });
      seconds.Add(Seconds(MonoNow() - crossed));
    }
    fmt::print("threshold to patch, s: {}, p99 {:.2f}, of {} crossings\n", seconds.Summary(), seconds.Quantile(0.99),
               crossings);
  }

 private:
  VolumeSpec Spec(int number) const {
    return {fmt::format("team-{}", number % settings_.namespaces),
            fmt::format("data-db-{}", number),
            MiB(64),
            {{"resize.topolvm.io/storage_limit", "10Gi"}, {"resize.topolvm.io/threshold", "99%"}}};
  }
  std::string MountPoint(const VolumeSpec& spec) const {
    return driver_.MountPoint(StorageDriver::VolumeName(spec), pod_uids_.at(spec.claim));
  }

  // Bound here, because the controller takes minutes over a thousand.
  void AddClaim(const VolumeSpec& spec) const {
    const Json size{{"storage", kube::FormatQuantity(spec.size)}};
    Must(cluster_.Api().Post({kube::kClaims, spec.ns},
                             Dump({{"metadata", {{"name", spec.claim}, {"annotations", spec.annotations}}},
                                   {"spec",
                                    {{"accessModes", {"ReadWriteOnce"}},
                                     {"storageClassName", spec.storage_class},
                                     {"volumeName", StorageDriver::VolumeName(spec)},
                                     {"resources", {{"requests", size}}}}}})));
    Must(cluster_.Api().Patch({kube::kClaims, spec.ns, spec.claim, "status"},
                              Dump({{"status", {{"phase", "Bound"}, {"capacity", size}}}})));
  }

  void AddPodAndMount(int number) {
    const VolumeSpec spec = Spec(number);
    AddClaim(spec);
    const auto pod = Must(cluster_.Api().Post(
        {kube::kPods, spec.ns},
        fmt::format(
            R"({{"metadata":{{"name":"db-{}"}},"spec":{{"nodeName":"node","containers":[{{"name":"db","image":"db"}}],)"
            R"("volumes":[{{"name":"data","persistentVolumeClaim":{{"claimName":"{}"}}}}]}}}})",
            number, spec.claim)));
    pod_uids_[spec.claim] = pod["metadata"]["uid"].String();
    if (mount("tmpfs", MountPoint(spec).c_str(), "tmpfs", 0, "size=64m") != 0) {
      throw std::runtime_error("cannot mount a tmpfs: " + SystemMessage(errno));
    }
  }

  Service StartAgent() const {
    Command command = AgentCommand(cluster_, {driver_.KubeletRoot()});
    command.arguments[0] = settings_.agent;
    Service agent(command, folder_.Path("agent.log"));
    agent.AwaitOk(fmt::format("http://127.0.0.1:{}/readyz", kAgentPort));
    return agent;
  }

  void MeasureAgent(Figures& figures) const {
    Service agent = StartAgent();
    MeasureServer(agent, kAgentPort, "ballast_volume_capacity_bytes", settings_, figures);
    const double before = agent.CpuSeconds();
    SleepFor(settings_.idle, {});
    figures.idle_percent.Add((agent.CpuSeconds() - before) / Seconds(settings_.idle) * 100);
  }

  const Settings settings_;
  const Folder folder_;
  Cluster cluster_{folder_};
  StorageDriver driver_{cluster_.Api(), folder_};
  std::map<std::string, std::string> pod_uids_;
};

Result<int> Main(int argc, char** argv) {
  Settings settings;
  Flags flags("bench-agent", "Compares ballast-agent with node_exporter. Run it through tests/lab/enter.");
  flags.Add("--volumes", settings.volumes, "Mounted claims, each with a pod");
  flags.Add("--namespaces", settings.namespaces, "Over how many namespaces they are spread");
  flags.Add("--rounds", settings.rounds, "Starts of each program");
  flags.Add("--scrapes", settings.scrapes, "Scrapes in a round");
  flags.Add("--idle", settings.idle, "For how long a round measures the agent's CPU use");
  flags.Add("--crossings", settings.crossings, "Volumes that are filled past their threshold; 0 for none");
  flags.Add("--agent", settings.agent, "The program to measure");
  if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;
  if (std::min({settings.volumes, settings.namespaces, settings.rounds, settings.scrapes}) < 1 || settings.idle < 1s) {
    return Error{"every count must be at least 1, and --idle at least 1s"};
  }
  Bench bench(settings);
  bench.Compare();
  if (settings.crossings > 0) bench.TimeCrossings();
  return 0;
}

}  // namespace
}  // namespace ballast::lab

int main(int argc, char** argv) { return ballast::RunProgram("bench-agent", argc, argv, ballast::lab::Main); }
