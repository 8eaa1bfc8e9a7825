#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/cluster/connect.h"
#include "cli/commands.h"
#include "cli/explain/explain_answers.h"
#include "cli/output/output.h"
#include "cli/output/ranking.h"
#include "common/base/files.h"
#include "common/base/flags.h"
#include "common/base/program.h"
#include "common/base/text.h"
#include "common/profiles/built_in.h"

namespace ballast::cli {
namespace {

constexpr const char* kProgram = "kubectl-ballast";
constexpr int kFailed = 1;
constexpr int kMisused = 2;
constexpr int kFoundFault = 3;

enum class Verb { kStatus, kExplain, kDrainCheck, kDf, kDoctor, kAudit, kPlan, kWait, kProfile };

struct Options {
  Verb verb = Verb::kStatus;
  kube::ConfigSource config{.try_home = true};
  std::string ns;
  bool all_namespaces = false;
  std::string own_ns;
  std::string output = "table";
  std::string colour = "auto";
  Duration timeout = 30s;
  std::vector<std::string> groups;
  std::string pod;
  NodeChoice nodes;
  std::string claim;
  std::string profile;
  std::vector<std::string> files;
  std::vector<std::string> more_files;  // those after the first of one -f
  int max_nodes = 0;
  Duration patience = 10min;
  bool adopt = false;
  bool unfolded = false;
  bool strict = false;
  log::Level log_level = log::Level::kWarn;
};

// kubectl also takes -o=json, which reaches us as "=json".
void AddWord(Flags& flags, const std::string& name, std::string& value, const std::string& help,
             const std::vector<std::string>& choices = {}) {
  flags.AddParsed(name, value, help, [&value, choices](const std::string& text) -> Status {
    value = text.substr(text.starts_with('=') ? 1 : 0);
    if (choices.empty() || std::ranges::count(choices, value) > 0) return {};
    return Error{fmt::format("\"{}\" is not one of {}", Printable(value), Join(choices))};
  });
}

std::string Misuse(const Options& options) {
  if (options.verb == Verb::kExplain && options.pod.empty() && options.claim.empty())
    return "explain needs a pod's name, or pvc/NAME";
  if (options.verb == Verb::kExplain && options.all_namespaces) return "explain takes -n, not -A";
  if (options.verb == Verb::kDrainCheck && options.nodes.Empty())
    return "drain-check needs nodes, --zone or --selector";
  if (options.verb == Verb::kProfile && options.output != "table") return "profile prints YAML, and takes no -o";
  if (options.output == "html" && options.verb != Verb::kAudit) return "only audit takes -o html";
  if (options.adopt && options.output != "table") return "--adopt prints a shell script, and takes no -o";
  if (options.files.empty() && !options.more_files.empty()) return "audit takes files after -f";
  return "";
}

std::optional<int> ParseFlags(int argc, char** argv, Options& options) {
  Flags flags(kProgram, "Shows what Ballast sees, and why it decides as it does. It changes nothing.");
  AddWord(flags, "-n,--namespace", options.ns,
          "Default: the context's; for audit, plan, wait, drain-check and doctor, all");
  flags.Add("-A,--all-namespaces", options.all_namespaces, "Look in every namespace");
  AddWord(flags, "-o,--output", options.output, "table or json; for audit, also html", {"table", "json", "html"});
  AddWord(flags, "--color", options.colour, "auto, always or never", {"auto", "always", "never"});
  flags.Add("--kubeconfig", options.config.kubeconfig, "Default: $KUBECONFIG, then ~/.kube/config");
  flags.Add("--context", options.config.context, "The kubeconfig context to use");
  flags.Add("--request-timeout", options.timeout, "For each request to the API server; 0s for none");
  flags.Add("--ballast-namespace", options.own_ns, "Where Ballast's own pods are. Default: search all namespaces");
  flags.AddLogLevel(options.log_level);

  std::vector<Flags> verbs{
      flags.AddCommand("status", "Each group's members by zone and node, its primary, and how many may go"),
      flags.AddCommand("explain", "Why a pod waits or may not go, or its primary is misplaced, and what would fix it"),
      flags.AddCommand("drain-check", "What draining these nodes together would meet; exits with 3 unless it is clear"),
      flags.AddCommand("df", "Claims with their use, inodes, time until full and limit"),
      flags.AddCommand("doctor",
                       "Whether Ballast works, and who is unprotected or stranded; exits with 3 on a problem"),
      flags.AddCommand("audit",
                       "What is at risk, with or without Ballast, and how to fix it; exits with 3 on a problem"),
      flags.AddCommand("plan", "The fewest safe waves in which to drain nodes; exits with 3 if some node is blocked"),
      flags.AddCommand("wait",
                       "Until these nodes may be drained, or else every group is whole; exits with 3 on timeout"),
      flags.AddCommand("profile", "Prints a built-in profile as an ApplicationProfile, to start your own from")};
  const auto verb = [&verbs](Verb which) -> Flags& { return verbs.at(static_cast<std::size_t>(which)); };
  verb(Verb::kProfile).Add("name", options.profile, "Such as zookeeper");
  verb(Verb::kStatus).Add("group", options.groups, "Default: every group");
  verb(Verb::kExplain).Add("pod", options.pod, "The pod's name, or pvc/NAME for a claim");
  for (const Verb each : {Verb::kDrainCheck, Verb::kPlan, Verb::kWait}) {
    verb(each).Add("node", options.nodes.names, each == Verb::kPlan ? "Default: every node" : "Nodes by name");
    verb(each).Add("--zone", options.nodes.zones, "Every node of these zones");
    AddWord(verb(each), "-l,--selector", options.nodes.selector, "Every node with these labels");
  }
  for (const Verb each : {Verb::kAudit, Verb::kPlan}) {
    verb(each).Add("-f,--filename", options.files,
                   "Read what kubectl get -o yaml or -o json saved: files, folders, or - for standard input");
  }
  for (const Verb each : {Verb::kAudit, Verb::kDoctor}) {
    verb(each).Add("--strict", options.strict, "Exit with 3 on a warning too");
    verb(each).Add("--unfolded", options.unfolded, "List repeated advice for each group");
  }
  verb(Verb::kAudit).Add("file", options.more_files, "More files, after -f");
  verb(Verb::kAudit).Add("--adopt", options.adopt, "Print the commands that would adopt the cluster in Warn mode");
  verb(Verb::kPlan).Add("--max-nodes", options.max_nodes, "The most nodes in one wave; 0 for no limit");
  verb(Verb::kWait).Add("--timeout", options.patience, "When to give up; 0s looks once");
  if (const auto exit_code = flags.Parse(argc, argv)) return exit_code;

  for (const std::string_view kind : {"pod/", "pods/"}) {
    if (options.pod.starts_with(kind)) options.pod.erase(0, kind.size());
  }
  for (const std::string_view kind : {"pvc/", "persistentvolumeclaim/", "persistentvolumeclaims/"}) {
    if (options.pod.starts_with(kind)) options.claim = std::exchange(options.pod, "").substr(kind.size());
  }
  for (std::string& file : options.files) file.erase(0, file.starts_with('=') ? 1 : 0);
  const auto chosen = std::ranges::find_if(verbs, &Flags::Chosen);
  if (chosen != verbs.end()) options.verb = static_cast<Verb>(chosen - verbs.begin());
  const std::string misuse =
      chosen == verbs.end() ? "name a command: audit, plan, wait, status, explain, drain-check, df, doctor or profile"
                            : Misuse(options);
  if (misuse.empty()) return std::nullopt;
  fmt::print(stderr, "{0}: {1}; see {0} --help\n", kProgram, misuse);
  return kMisused;
}

bool IsTerminal(int descriptor) { return isatty(descriptor) != 0 && Environment("TERM") != "dumb"; }

bool UsesColour(const Options& options) {
  if (options.colour != "auto") return options.colour == "always";
  return IsTerminal(STDOUT_FILENO) && !Environment("NO_COLOR");
}

int ExitCode(const std::vector<GroupRow>& /*groups*/, const Options& /*options*/) { return 0; }

int ExitCode(const DrainReport& report, const Options& /*options*/) { return report.Clear() ? 0 : kFoundFault; }

int ExitCode(const UsageReport& report, const Options& /*options*/) {
  for (const std::string& error : report.errors) fmt::print(stderr, "{}: {}\n", kProgram, Printable(error));
  return report.errors.empty() ? 0 : kFailed;
}

int ExitCode(const Findings& findings, const Options& options) {
  const Finding::Level bar = options.strict ? Finding::Level::kWarning : Finding::Level::kProblem;
  const bool fault = std::ranges::any_of(findings, [bar](const Finding& finding) { return finding.level >= bar; });
  return options.verb != Verb::kExplain && fault ? kFoundFault : 0;
}

int ExitCode(const AuditReport& report, const Options& options) { return ExitCode(report.findings, options); }

int ExitCode(const PlanReport& report, const Options& options) {
  // A script that takes the waves from the JSON would never see these.
  for (const Finding& gap : options.output == "json" ? report.findings : Findings())
    fmt::print(stderr, "{}: {}\n", kProgram, Printable(gap.message));
  return report.blocked.empty() ? 0 : kFoundFault;
}

int ExitCode(const WaitReport& report, const Options& /*options*/) {
  return report.obstacles.empty() ? 0 : kFoundFault;
}

// Runs the chosen command and prints its report.
class Invocation {
 public:
  explicit Invocation(const Options& options) : options_(options), named_(options.all_namespaces ? "" : options.ns) {}

  Result<int> Execute() {
    if (options_.verb == Verb::kProfile) return PrintText(ProfileManifest(options_.profile));
    if (!options_.files.empty()) {
      std::vector<std::string> paths = options_.files;
      paths.insert(paths.end(), options_.more_files.begin(), options_.more_files.end());
      auto dump = ReadDump(paths, registry_, progress_);
      if (!dump) return dump.error();
      ClusterView cluster(*std::move(dump));
      return Dispatch(cluster, named_);
    }
    const auto api = Connect(options_.config, kProgram);
    if (!api) return api.error();
    ClusterView cluster(api->WithTimeout(options_.timeout > 0s ? options_.timeout : 24h), registry_, options_.own_ns,
                        progress_);
    return Dispatch(cluster, named_.empty() && !options_.all_namespaces ? api->Namespace() : named_);
  }

 private:
  // `ns` is for the commands that default to the context's namespace.
  Result<int> Dispatch(ClusterView& cluster, const std::string& ns) {
    switch (options_.verb) {
      case Verb::kStatus:
        return Print(GroupStatus(cluster, ns, options_.groups));
      case Verb::kExplain:
        return Print(options_.claim.empty() ? Explain(cluster, ns, options_.pod)
                                            : ExplainClaim(cluster, ns, options_.claim));
      case Verb::kDrainCheck:
        return Print(CheckDrain(cluster, named_, options_.nodes));
      case Verb::kDf:
        return Print(VolumeUsage(cluster, ns, options_.own_ns));
      case Verb::kAudit:
        return RunAudit(cluster);
      case Verb::kPlan:
        return Print(Plan(cluster, named_, options_.nodes, options_.max_nodes));
      case Verb::kWait:
        return RunWait(cluster.Api());
      case Verb::kProfile:
      case Verb::kDoctor:
        break;
    }
    if (const auto version = cluster.Api().Send({.target = "/version"}); !version) return version.error();
    if (const Status known = cluster.CheckNamespace(named_); !known) return known.error();
    Findings findings = Doctor(cluster, named_, options_.own_ns);
    Arrange(findings);
    return Print<Findings>(findings);
  }

  Result<int> RunAudit(ClusterView& cluster) {
    if (options_.adopt) return PrintText(AdoptionScript(cluster, named_));
    Result<AuditReport> report = Audit(cluster, named_);
    if (report) Arrange(report->findings);
    if (!report || options_.output != "html") return Print(report);
    if (const Status written = Write(AsHtml(*report)); !written) return written.error();
    return ExitCode(*report, options_);
  }

  Result<int> RunWait(const kube::Client& api) {
    const auto look = [&] {
      Result<WaitReport> report =
          CheckNextWave(ClusterView(api, registry_, options_.own_ns, progress_), named_, options_.nodes);
      progress_.Clear();
      return report;
    };
    return Print(Wait(look, options_.patience, [](const WaitReport& report) {
      const std::size_t more = report.obstacles.size() - 1;
      fmt::print(stderr, "Waiting: {}{}\n", Printable(report.obstacles.front()),
                 more > 0 ? fmt::format(" (and {} more)", more) : "");
    }));
  }

  void Arrange(Findings& findings) const {
    Rank(findings);
    if (!options_.unfolded) Fold(findings);
  }

  Status Write(const std::string& text) {
    progress_.Clear();
    const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
    return written || errno == EPIPE ? Status() : Error{"cannot write the output: " + SystemMessage(errno)};
  }

  Result<int> PrintText(const Result<std::string>& text) {
    if (const Status written = text ? Write(*text) : Status(text); !written) return written.error();
    return 0;
  }

  template <class Report>
  Result<int> Print(const Result<Report>& report) {
    if (!report) return report.error();
    Page page(UsesColour(options_));
    if (options_.output != "json") Show(*report, page);
    if (const Status written = Write(options_.output == "json" ? AsJson(*report) : page.Text()); !written)
      return written.error();
    return ExitCode(*report, options_);
  }

  const Options& options_;
  const std::string named_;  // empty for all
  const profiles::Registry registry_ = profiles::BuiltIn();
  Progress progress_{IsTerminal(STDERR_FILENO)};
};

Result<int> Run(int argc, char** argv) {
  Options options;
  if (const auto exit_code = ParseFlags(argc, argv, options)) return *exit_code;
  log::Configure(kProgram, options.log_level, log::Stream::kStderr);
  // An error may quote a server, or a pod behind it.
  try {
    auto exit_code = Invocation(options).Execute();
    if (exit_code) return exit_code;
    return Error{Printable(exit_code.error().message)};
  } catch (const std::runtime_error& failure) {
    return Error{Printable(failure.what())};
  }
}

}  // namespace
}  // namespace ballast::cli

int main(int argc, char** argv) { return ballast::RunProgram(ballast::cli::kProgram, argc, argv, ballast::cli::Run); }
